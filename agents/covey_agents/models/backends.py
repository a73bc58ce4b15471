"""Builds pydantic-ai's model for an endpoint, importing only the SDK that it needs."""

from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic_ai.models import Model

from covey_agents.config.providers import COMPATIBLE, PROVIDERS
from covey_agents.models.profile import Endpoint

NO_KEY = "none"
"""Given no key at all, an SDK would take one from this process's environment."""


def build_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    builders = {"anthropic": _anthropic, "gemini": _gemini, "responses": _responses, "chat": _chat}
    return builders[endpoint.api](endpoint, http)


def _anthropic(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=endpoint.key or NO_KEY,
        base_url=endpoint.url.removesuffix("/v1"),
        http_client=http,
        max_retries=0,
    )
    provider = AnthropicProvider(anthropic_client=client)
    return AnthropicModel(endpoint.model, provider=provider, settings={"cache": True})


def _gemini(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    url = endpoint.url.removesuffix("/v1beta")
    provider = GoogleProvider(api_key=endpoint.key or NO_KEY, base_url=url, http_client=http)
    return GoogleModel(endpoint.model, provider=provider)


def _openai_client(endpoint: Endpoint, http: httpx2.AsyncClient) -> Any:
    from openai import AsyncOpenAI

    key = endpoint.key or NO_KEY
    return AsyncOpenAI(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)


def _responses(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=_openai_client(endpoint, http))
    settings = OpenAIResponsesModelSettings(openai_store=False)
    return OpenAIResponsesModel(endpoint.model, provider=provider, settings=settings)


def _chat(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile

    provider = _chat_provider(endpoint, _openai_client(endpoint, http))
    profile = OpenAIModelProfile(
        # Thoughts are split off by `reply_text`, which knows a tag in a file's content from a real
        # one. No model writes these.
        thinking_tags=("\ue000think\ue001", "\ue000/think\ue001"),
        # `chat_stream` has seen to both.
        openai_chat_streaming_repeats_usage_totals=True,
        openai_chat_completion_tokens_omit_reasoning=False,
    )
    if provider.name != "openai":
        profile["openai_chat_supports_max_completion_tokens"] = False
        profile["openai_supports_strict_tool_definition"] = False
    if provider.name not in ("openai", "deepseek"):
        profile["supports_json_schema_output"] = True
    return OpenAIChatModel(endpoint.model, provider=provider, profile=profile)


def _chat_provider(endpoint: Endpoint, client: Any) -> Any:
    name = endpoint.provider
    if name == COMPATIBLE:  # a known provider's rules hold however it was named
        host = urlsplit(endpoint.url).hostname
        hosted = {urlsplit(p.url).hostname: key for key, p in PROVIDERS.items() if p.key_variables}
        name = hosted.get(host, name)
    if name.startswith("openai"):
        from pydantic_ai.providers.openai import OpenAIProvider

        return OpenAIProvider(openai_client=client)
    if name in ("deepseek", "ollama", "openrouter", "vllm"):
        from pydantic_ai.providers import infer_provider_class

        provider_class: Any = infer_provider_class(name)
        return provider_class(openai_client=client)
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    return OpenAICompatibleProvider(COMPATIBLE, openai_client=client)
