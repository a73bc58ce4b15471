"""One endpoint: a streamed request, adapted to what its server turns out to support."""

import asyncio
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import httpx2
import msgspec
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.messages import (
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ThinkingPartDelta,
)
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from covey_agents.config.providers import PROVIDERS
from covey_agents.models import backends, messages, prices, traits, transport
from covey_agents.models.conversation import Prompt, Turn, tokens_in
from covey_agents.models.failures import BROKE_OFF, Cause, ProviderFailure, classify
from covey_agents.models.history import History
from covey_agents.models.listener import Listener, Show
from covey_agents.models.profile import Endpoint
from covey_agents.models.reply import Meaning, interpret
from covey_protocol.budget import Usage

DISCOVERY_SECONDS = 2
LEAST_LIMIT = 512
UNREAD_TOOLS = 'its server seems to ignore tools; if so, set tools = "json" under [model]'

# The library warns of things that it has already put right, such as a stale thinking block.
warnings.filterwarnings("ignore", module=r"pydantic_ai\b")


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        """Slow the first time, since it imports the provider's SDK."""
        self.endpoint = endpoint
        self._http = transport.http_client(endpoint)
        self._model = backends.build_model(endpoint, self._http)
        known = PROVIDERS.get(endpoint.provider)
        self._hosted = bool(known and known.key_variables and known.url == endpoint.url)
        self.traits = traits.Traits()

    async def close(self) -> None:
        await self._http.aclose()

    async def discover(self) -> None:
        options, mine = self.endpoint.options, self.traits
        if self.endpoint.api == "chat" and not self._hosted:
            found = await traits.discover(self.endpoint, self._get)
            mine.window = found.window or mine.window
            mine.native_tools &= found.native_tools
            mine.window_pending = found.window_pending
        windows = filter(None, (options.context_window, mine.window))
        mine.window = min(windows, default=self._model.context_window)
        if options.tools != "auto":
            mine.native_tools = options.tools == "native"

    async def ask(self, prompt: Prompt, show: Show, output_limit: int | None) -> Turn:
        """Raises `ProviderFailure`, unless the server only lacks something that can be spared."""
        while True:
            limit = self._limit(prompt, output_limit)
            try:
                return await self._ask(prompt, show, limit)
            except ProviderFailure as failure:
                if failure.cause is Cause.OVERFLOW:
                    return self._overflow(failure.window, Usage())
                if not await self._adapt(failure.cause, prompt, limit):
                    raise

    def _limit(self, prompt: Prompt, wanted: int | None) -> int | None:
        """A server may refuse a limit that its model or its window has no room for."""
        window = self.traits.window
        limits = [limit for limit in (wanted, self.endpoint.options.max_output_tokens) if limit]
        room = window and max(window - prompt.tokens, LEAST_LIMIT)
        return min(filter(None, [*limits, room, self.traits.highest_limit])) if limits else None

    async def _adapt(self, cause: Cause, prompt: Prompt, limit: int | None) -> bool:
        endpoint, mine = self.endpoint, self.traits
        if cause is Cause.NO_TOOLS and prompt.tools and self._may_envelop():
            mine.native_tools = False
        elif cause is Cause.NO_SCHEMAS and mine.schemas:
            mine.schemas = False
        elif cause is Cause.LIMIT_TOO_HIGH and limit and limit > LEAST_LIMIT:
            mine.highest_limit = limit // 2
        elif cause is Cause.NOT_FOUND and endpoint.api == "responses" and not self._hosted:
            self.endpoint = msgspec.structs.replace(endpoint, api="chat")
            self._model = await asyncio.to_thread(backends.build_model, self.endpoint, self._http)
        else:
            return False
        return True

    def _may_envelop(self) -> bool:
        return self.traits.native_tools and self.endpoint.options.tools == "auto"

    async def _ask(self, prompt: Prompt, show: Show, output_limit: int | None) -> Turn:
        enveloped = bool(prompt.tools) and not self.traits.native_tools
        if enveloped:
            prompt = replace(prompt, tools=[tool for tool in prompt.tools if not tool.native_only])
        response, stopped = await self._stream(prompt, enveloped, show, output_limit)
        reply = messages.received(response, stopped)
        counted = response.usage.input_tokens
        usage = self._usage(prompt, response)
        reason = (response.provider_details or {}).get("finish_reason")
        if reason == "model_context_window_exceeded":
            return self._overflow(None, usage)
        if window := await self._window_cut_to(prompt, counted):
            return self._overflow(window, usage)
        if response.finish_reason in ("content_filter", "error"):
            cause = Cause.PASSING if response.finish_reason == "error" else Cause.REJECTED
            raise ProviderFailure(cause, f"it stopped with '{reason or response.finish_reason}'")

        meaning = interpret(reply, prompt, enveloped)
        notes = [] if enveloped else self._notice_dropped_tools(prompt, counted, meaning)
        return Turn(
            repr(self.endpoint),
            usage,
            meaning.text,
            meaning.thought,
            meaning.calls,
            meaning.problem,
            self.traits.window,
            enveloped=enveloped,
            notes=notes,
            original=None if enveloped else messages.original_of(response, meaning),
        )

    async def _stream(
        self, prompt: Prompt, enveloped: bool, show: Show, output_limit: int | None
    ) -> tuple[ModelResponse, bool]:
        """The response, and whether it had to be stopped."""
        constrained = (
            self.traits.schemas
            and self.endpoint.api in ("chat", "responses")
            and self._model.profile.get("supports_json_schema_output", False)
        )
        listener = Listener(show, readable=not (enveloped or prompt.schema))
        history = History(prompt, self.endpoint.api, spelling=(self, enveloped))
        parameters = messages.parameters_of(prompt, enveloped, constrained)
        try:
            with transport.completing(history):
                async with model_request_stream(
                    self._model,
                    messages.messages_of(history.abridged, enveloped),
                    model_settings=self._settings(output_limit),
                    model_request_parameters=parameters,
                ) as stream:
                    async for event in stream:
                        _pass_on(event, listener)
                        if listener.runs_away:
                            return stream.get(), True
                    response = stream.get()
        except (AgentRunError, UserError, httpx2.HTTPError) as error:
            raise classify(error) from None
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            # The SDKs trust the shape of what a server sends.
            detail = f"its reply is not in the expected form ({type(error).__name__})"
            raise ProviderFailure(Cause.REJECTED, detail) from error
        if response.finish_reason is None and self.endpoint.api != "chat":
            raise ProviderFailure(Cause.PASSING, BROKE_OFF)
        return response, False

    def _settings(self, output_limit: int | None) -> ModelSettings:
        options = self.endpoint.options
        settings = ModelSettings()
        if output_limit:
            settings["max_tokens"] = output_limit
        if options.thinking:
            settings["thinking"] = False if options.thinking == "off" else options.thinking
        return settings

    def _usage(self, prompt: Prompt, response: ModelResponse) -> Usage:
        counts = response.usage
        if not counts.input_tokens:  # a budget must hold even when the server counts nothing
            made = [
                getattr(part, "content", None) or getattr(part, "args", "")
                for part in response.parts
            ]
            counts = RequestUsage(input_tokens=prompt.tokens, output_tokens=tokens_in(ascii(made)))
        dollars = prices.cost(self.endpoint, counts)
        return Usage(1, counts.input_tokens, counts.output_tokens, dollars)

    async def _window_cut_to(self, prompt: Prompt, counted: int) -> int | None:
        if self._hosted or self.endpoint.api != "chat":
            return None
        if self.traits.window_pending:
            await self.discover()
            self.traits.window_pending = False
            if self.traits.window and prompt.tokens > self.traits.window:
                return self.traits.window
        return traits.window_cut_to(prompt, counted)

    def _notice_dropped_tools(self, prompt: Prompt, counted: int, meaning: Meaning) -> list[str]:
        """Has the turn taken again if so, and returns what the user should know."""
        self.traits.saw_tools |= any(call.problem is None for call in meaning.calls)
        in_doubt = self._may_envelop() and not (self._hosted or self.traits.saw_tools)
        if not (in_doubt and prompt.tools) or meaning.problem:
            return []
        if traits.lacks_tools(prompt, counted, meaning.text):
            self.traits.native_tools = False
            meaning.problem = "use the tools that are now described to you"
            return [f"{self.endpoint!r}: its server ignores tools, so they go in the prompt"]
        unread = traits.tools_went_unread(prompt, counted)
        return [f"{self.endpoint!r}: {UNREAD_TOOLS}"] if unread else []

    def _overflow(self, window: int | None, usage: Usage) -> Turn:
        if window:
            self.traits.window = min(window, self.traits.window or window)
        return Turn(repr(self.endpoint), usage, "", "", window=self.traits.window, overflow=True)

    async def _get(self, url: str) -> Any:
        key = self.endpoint.key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        with suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, TimeoutError):
            async with asyncio.timeout(DISCOVERY_SECONDS):
                return (await self._http.get(url, headers=headers)).raise_for_status().json()
        return None


def _pass_on(event: object, listener: Listener) -> None:
    if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart | ThinkingPart):
        listener.hear(event.part.content, isinstance(event.part, ThinkingPart))
    delta = event.delta if isinstance(event, PartDeltaEvent) else None
    if isinstance(delta, TextPartDelta | ThinkingPartDelta):
        listener.hear(delta.content_delta or "", isinstance(delta, ThinkingPartDelta))
