"""Stored messages, and a way to read them that asks only their stream's leader.

A consumer is faster. But in a cluster each new one needs the agreement of the servers, may be put
on one that is dead or behind, and is not to be had while they elect a leader.
"""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any, NamedTuple

from nats.aio.msg import Msg

SHORT = 32
"""Past this many messages, the rest is read in parts side by side."""
PARTS = 16


class Stored(NamedTuple):
    subject: str
    data: bytes
    sequence: int
    at: float

    @classmethod
    def delivered(cls, message: Msg) -> "Stored":
        return cls(message.subject, message.data, *delivery_of(message)[1:])

    @classmethod
    def fetched(cls, message: dict[str, Any]) -> "Stored":
        data, at = b64decode(message.get("data", "")), datetime.fromisoformat(message["time"])
        return cls(message["subject"], data, message["seq"], at.timestamp())


def delivery_of(message: Msg) -> tuple[int, int, float]:
    """How often it was delivered, its place in the stream, and when it was stored."""
    # ...<delivered>.<stream sequence>.<consumer sequence>.<time>.<pending>
    parts = message.reply.split(".")
    first = 4 if len(parts) == 9 else 6
    return int(parts[first]), int(parts[first + 1]), int(parts[first + 3]) / 1e9


async def walk(
    next_from: Callable[[int], Awaitable[Stored | None]],
    last_sequence: Callable[[], Awaitable[int]],
    start: int,
    limit: int,
) -> list[Stored]:
    """The first `limit` messages from `start` on, or with a limit of 0, all."""

    async def read(start: int, end: float, most: float) -> list[Stored]:
        found: list[Stored] = []
        while start < end and len(found) < most and (message := await next_from(start)):
            start = message.sequence + 1
            if message.sequence < end:
                found.append(message)
        return found

    found = await read(start, float("inf"), SHORT)
    while len(found) >= SHORT and not 0 < limit <= len(found):
        start = max(start, found[-1].sequence + 1)
        last = await last_sequence()
        end = min(last + 1, start + limit) if limit else last + 1
        size = max(1, -(-(end - start) // PARTS))
        parts = (read(at, min(at + size, end), size) for at in range(start, end, size))
        found += [message for part in await asyncio.gather(*parts) for message in part]
        if end > last:
            # A bucket's value may have moved past the end while the parts were read.
            found += await read(max(start, end), float("inf"), SHORT * PARTS)
            break
        start = end
    return found[: limit or None]
