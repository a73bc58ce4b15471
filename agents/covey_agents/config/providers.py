"""The model providers that a name such as `anthropic:NAME` can start with."""

from typing import Literal, NamedTuple

Api = Literal["chat", "responses", "anthropic", "gemini"]


class Provider(NamedTuple):
    api: Api
    url: str
    key_variables: tuple[str, ...] = ()
    """Where its users keep their key. A hosted provider has one; a local server needs none."""
    url_variable: str | None = None
    """Where its own tools are told of another address, which that key then belongs to."""


COMPATIBLE = "compatible"
"""The provider of a bare name: any server that speaks OpenAI's Chat Completions."""

_OPENAI = Provider("responses", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")

# No name here may also be a model's: `mistral:7b` is an Ollama tag.
PROVIDERS = {
    "openai": _OPENAI,
    "openai-chat": _OPENAI._replace(api="chat"),
    "anthropic": Provider(
        "anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL"
    ),
    "gemini": Provider(
        "gemini", "https://generativelanguage.googleapis.com", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
    "deepseek": Provider("chat", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "openrouter": Provider("chat", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "ollama": Provider("chat", "http://127.0.0.1:11434/v1"),
    "llamacpp": Provider("chat", "http://127.0.0.1:9931/v1"),
    "vllm": Provider("chat", "http://127.0.0.1:8000/v1"),
    "lmstudio": Provider("chat", "http://127.0.0.1:1234/v1"),
}
ALIASES = {
    "openai-responses": "openai",
    "google": "gemini",
    "llama.cpp": "llamacpp",
    "llama-cpp": "llamacpp",
    "lm-studio": "lmstudio",
}


def split_name(name: str) -> tuple[str, str]:
    """The provider, and the name that it knows the model by."""
    prefix, colon, model = name.strip().partition(":")
    provider = ALIASES.get(prefix.lower(), prefix.lower())
    if colon and provider in PROVIDERS:
        return provider, model.strip()
    return COMPATIBLE, name.strip()
