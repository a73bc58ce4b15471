"""Chat Completions as "compatible" servers really stream it, made regular for pydantic-ai.

They omit or reuse a call's index, repeat its name, send arguments as an object, repeat the usage,
skip the finish reason, or ignore `stream` and answer with one JSON body.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import httpx2

from covey_agents.models.arguments import end_of_value
from covey_agents.models.failures import BROKE_OFF, Cause, ProviderFailure

Json = dict[str, Any]
MAX_EVENT_BYTES = 16 << 20
DRAIN_SECONDS = 0.05
_EVENT_STREAM = {"content-type": "text/event-stream"}
_CUT_OFF = ("length", "max_tokens", "model_length")
_FAILED = ("error", "abort", "insufficient_system_resource")


class CallJoiner:
    """Joins the fragments of tool calls."""

    def __init__(self) -> None:
        self.calls: list[Json] = []
        self._at_index: dict[int | None, Json] = {}

    def add(self, delta: Json) -> None:
        function = delta.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        call = self._continued(delta.get("index"), delta.get("id"), name, bool(arguments))
        if call is None:
            call = {"index": len(self.calls), "type": "function", "id": None}
            call["function"] = {"name": "", "arguments": ""}
            self.calls.append(call)
        self._at_index[delta.get("index")] = self._at_index[None] = call
        call["id"] = call["id"] or delta.get("id") or None
        if name != call["function"]["name"]:
            call["function"]["name"] += name
        if arguments is not None:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call["function"]["arguments"] += text
        if extra := delta.get("extra_content"):  # Gemini's thought signature
            call["extra_content"] = extra

    def _continued(self, index: Any, call_id: Any, name: str, has_arguments: bool) -> Json | None:
        call = self._at_index.get(index)
        if call_id and (call is None or call["id"] not in (None, call_id)):
            known = next((each for each in reversed(self.calls) if each["id"] == call_id), None)
            if known is None or (name and call is None):
                return None if name else call
            call = known
        if call is None:
            return None if name else self._at_index.get(None)
        # A name after whole arguments starts another call, unless it only repeats the header.
        arguments = call["function"]["arguments"].lstrip()
        repeated = call_id and call_id == call["id"] and (not has_arguments or arguments == "{}")
        return None if name and not repeated and end_of_value(arguments, 0) else call


def regular(response: httpx2.Response) -> httpx2.Response:
    """Text passes at once; calls and usage come whole, in the last event."""
    return httpx2.Response(200, headers=_EVENT_STREAM, stream=_RegularStream(response))


class _Reported(Exception):
    """An error that the server put in its stream. pydantic-ai reads those."""

    def __init__(self, error: Any) -> None:
        self.error = error if isinstance(error, dict) else {"message": error}


class _RegularStream(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response
        self._began = self._terminated = False

    async def aclose(self) -> None:
        await self._response.aclose()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        joiner, finish, usage = CallJoiner(), "", None
        try:
            async for event in self._events():
                self._began, usage = True, event.get("usage") or usage
                choices = event.get("choices") or ()
                choice: Json = next((each for each in choices if not each.get("index")), {})
                if finish not in (*_CUT_OFF, *_FAILED):
                    finish = (choice.get("finish_reason") or finish).lower()
                delta = dict(choice.get("delta") or choice.get("message") or {})
                for call in delta.pop("tool_calls", None) or ():
                    joiner.add(call)
                if legacy := delta.pop("function_call", None):
                    joiner.add({"function": legacy})
                if any(value for key, value in delta.items() if key != "role"):
                    yield _chunk(delta)
            if finish in _FAILED or not (finish or self._terminated):
                raise self._broken()
        except _Reported as failure:
            yield _event({"error": failure.error})
        else:
            finish = "length" if finish in _CUT_OFF else finish or "stop"
            yield _chunk({"tool_calls": joiner.calls}, finish, _with_thinking(usage))

    def _broken(self) -> ProviderFailure:
        if not self._began and "html" in self._response.headers.get("content-type", ""):
            return ProviderFailure(Cause.NOT_FOUND, "it answered with a web page")
        return ProviderFailure(Cause.PASSING, BROKE_OFF)

    async def _events(self) -> AsyncIterator[Json]:
        if "json" in self._response.headers.get("content-type", ""):
            self._terminated = True
            yield _decoded(await self._response.aread())
            return
        # Some servers leave out the content type.
        mended = httpx2.Response(
            200, headers=_EVENT_STREAM, content=self._bytes(), request=self._response.request
        )
        events = aiter(httpx2.EventSource(mended, MAX_EVENT_BYTES))
        async for event in events:
            if event.data.strip() == "[DONE]":
                self._terminated = True
                # Only a response that is read to its end leaves its connection fit for reuse.
                with suppress(TimeoutError, httpx2.HTTPError):
                    async with asyncio.timeout(DRAIN_SECONDS):
                        await anext(events, None)
                break
            if event.data.strip() and event.event != "ping":
                yield _decoded(event.data, failed=event.event == "error")

    async def _bytes(self) -> AsyncIterator[bytes]:
        """Older llama.cpp reports an error in a field of its own, which a parser would skip."""
        previous = b"\n"
        async for chunk in self._response.aiter_bytes():
            yield (previous + chunk).replace(b"\nerror:", b"\nevent: error\ndata:")[1:]
            previous = chunk[-1:] or previous


def _decoded(data: str | bytes, failed: bool = False) -> Json:
    event = None
    with suppress(ValueError):
        event = json.loads(data)
    if not isinstance(event, dict):
        raise ProviderFailure(Cause.PASSING, "it sent something other than JSON")
    if failed or event.get("error") or event.get("object") == "error":
        raise _Reported(event.get("error") or event)
    return event


def _with_thinking(usage: Json | None) -> Json | None:
    """Gemini counts thinking in the total only."""
    if not usage:
        return None
    sent, made = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    made = max(made, (usage.get("total_tokens") or 0) - sent)
    return usage | {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}


def _chunk(delta: Json, finish: str | None = None, usage: Json | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {"id": "", "object": "chat.completion.chunk", "created": 0, "model": ""}
    return _event(head | {"choices": [choice], "usage": usage})


def _event(data: Json) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()
