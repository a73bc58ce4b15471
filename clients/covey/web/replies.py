"""JSON in and out, errors, and server-sent events."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any, TypeVar

import msgspec
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import Response

from covey_protocol.errors import INPUT_CODES, Code, CoveyError, Failure
from covey_protocol.typed import typed

T = TypeVar("T")
Events = AsyncGenerator[tuple[str, Any], None]
"""Each is a name and a JSON value."""

MAX_BODY_BYTES = 16 << 20
UNAUTHORIZED, FORBIDDEN_HOST, FORBIDDEN_ORIGIN = (
    "unauthorized",
    "forbidden_host",
    "forbidden_origin",
)
STATUSES: dict[str, int] = {
    **dict.fromkeys(INPUT_CODES, 400),
    UNAUTHORIZED: 401,
    **dict.fromkeys((FORBIDDEN_HOST, FORBIDDEN_ORIGIN, Code.FORBIDDEN_PATH, Code.DENIED), 403),
    **dict.fromkeys((Code.UNKNOWN_GOAL, Code.NOT_FOUND), 404),
    **dict.fromkeys((Code.CONFLICT, Code.ALREADY_EXISTS), 409),
    Code.TOO_LARGE: 413,
    **dict.fromkeys((Code.BUS_UNAVAILABLE, Code.NO_AGENT, Code.AGENT_LOST), 503),
    Code.TIMEOUT: 504,
}


class ErrorReply(msgspec.Struct):
    error: Failure


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


def error_reply(error: CoveyError, status: int | None = None) -> Json:
    headers = {"WWW-Authenticate": "Bearer"} if error.code == UNAUTHORIZED else None
    return Json(ErrorReply(error.failure), status or STATUSES.get(error.code, 500), headers)


async def body_of(request: Request, kind: type[T]) -> T:
    """An empty body counts as `{}`."""
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise CoveyError(Code.TOO_LARGE, f"the request is over {MAX_BODY_BYTES >> 20} MB")
    try:
        value = msgspec.json.decode(data.decode("utf-8-sig").strip() or "{}")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise CoveyError(Code.INVALID_INPUT, f"the request is not JSON: {error}") from None
    return typed(value, kind, Code.INVALID_INPUT, "the request")


def event_stream(events: Events) -> Response:
    return EventSourceResponse(_encoded(events), sep="\n")


async def _encoded(events: Events) -> AsyncIterator[dict[str, str]]:
    queue: asyncio.Queue[tuple[str, Any] | Exception | None] = asyncio.Queue(64)

    async def produce() -> None:
        try:
            async with aclosing(events):
                async for event in events:
                    await queue.put(event)
            await queue.put(None)
        except CoveyError as error:
            await queue.put(("error", ErrorReply(error.failure)))
            await queue.put(None)
        except Exception as bug:
            await queue.put(bug)

    # When the reader leaves, anyio cancels every await here, even those that would unsubscribe
    # from the bus. A task of its own is cancelled once, and can clean up.
    producer = asyncio.create_task(produce())
    try:
        while item := await queue.get():
            if isinstance(item, Exception):
                raise item
            yield {"event": item[0], "data": msgspec.json.encode(item[1]).decode()}
    finally:
        producer.cancel()
