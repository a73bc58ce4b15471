"""Reads and removes the messages of one JetStream stream."""

import asyncio
from base64 import b64decode
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from functools import partial
from math import ceil, inf
from typing import Any, TypeVar

import msgspec

from covey_bus.connection import NO_MESSAGE, NO_STREAM, Connection, JetStreamError
from covey_bus.cursor import Cursor, Stored
from covey_bus.layout import FREES_CONSUMERS_SINCE

SHORT_WALK = 32
"""Past this many messages, the rest is read in parts side by side."""
WALK_PARTS = 16
LONG_WALK = 250
"""Up to this many are read without a cursor, on a server that would never free it."""
AT_ONCE = 256
PURGE_STEP = 50

T = TypeVar("T")
R = TypeVar("R")


class Extent(msgspec.Struct):
    messages: int
    last_seq: int


async def in_batches(request: Callable[[T], Awaitable[R]], items: Sequence[T]) -> list[R]:
    """Side by side, but never so many that the last would time out."""
    results: list[R] = []
    for first in range(0, len(items), AT_ONCE):
        results += await asyncio.gather(*map(request, items[first : first + AT_ONCE]))
    return results


class Stream:
    """One that does not exist yet reads as empty."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._name = connection, name

    async def extent(self) -> Extent:
        info = await self._connection.api(f"STREAM.INFO.{self._name}")
        return msgspec.convert(info["state"], Extent)

    async def last(self, subject: str) -> Stored | None:
        """From the stream's leader: a replica may lag."""
        return await self._get({"last_by_subj": subject})

    async def last_of_each(self, subjects: list[str]) -> list[Stored]:
        """In the order in which they were written."""
        found = await in_batches(self.last, subjects)
        return sorted(filter(None, found), key=lambda message: message.sequence)

    async def scan(self, subject: str = "", start: int = 1, limit: int = 0) -> list[Stored]:
        """Every message that matches, in order, or the first `limit` of them."""
        # A cursor is faster. But in a cluster each new one needs the servers' agreement, may be
        # put on one that is dead or behind, and is not to be had while they elect a leader.
        if self._connection.is_clustered:
            return (await self._walk(subject, start, limit or inf))[: limit or None]
        found: list[Stored] = []
        if not limit and self._connection.server_version < FREES_CONSUMERS_SINCE:
            if len(found := await self._between(subject, start, inf, LONG_WALK)) < LONG_WALK:
                return found
            start = found[-1].sequence + 1
        async with aclosing(Cursor(self._connection, self._name, subject, start)) as cursor:
            return found + await cursor.read(limit or inf)

    async def pages(self, size: int) -> AsyncGenerator[list[Stored], None]:
        """Every message, without end: a page is short or empty while there are no more."""
        start = 1
        async with aclosing(Cursor(self._connection, self._name, "", start)) as cursor:
            while True:
                is_clustered = self._connection.is_clustered
                page = await (self.scan("", start, size) if is_clustered else cursor.read(size))
                start = page[-1].sequence + 1 if page else start
                yield page

    async def purge_oldest(self, sequences: list[int]) -> None:
        """Removes these messages, given in order, and any before them.

        In short steps: server 2.9 never forgets the subjects of a file that a purge drops whole.
        """
        ends = ({"seq": last + 1} for last in reversed(sequences[::-PURGE_STEP]))
        purge = partial(self._connection.api, f"STREAM.PURGE.{self._name}")
        await asyncio.gather(*map(purge, ends))

    async def purge_through(self, message: Stored, pattern: str = "") -> None:
        """Removes it and those before it on its subject, or on all that match."""
        request = {"filter": pattern or message.subject, "seq": message.sequence + 1}
        await self._connection.api(f"STREAM.PURGE.{self._name}", request)

    async def subjects(self, pattern: str) -> list[str]:
        """Those that match and hold a message."""
        found: list[str] = []
        while True:
            request = {"subjects_filter": pattern, "offset": len(found)}
            try:
                info = await self._connection.api(f"STREAM.INFO.{self._name}", request)
            except JetStreamError as error:
                if error.number != NO_STREAM:
                    raise
                return found
            found += (page := info["state"].get("subjects", {}))
            if not page or len(found) >= info["total"]:
                return found

    async def delete(self, sequence: int) -> None:
        with suppress(JetStreamError):  # Someone else was first.
            request = {"seq": sequence, "no_erase": True}
            await self._connection.api(f"STREAM.MSG.DELETE.{self._name}", request)

    async def _get(self, request: dict[str, Any]) -> Stored | None:
        try:
            found = (await self._connection.api(f"STREAM.MSG.GET.{self._name}", request))["message"]
        except JetStreamError as error:
            if error.number in (NO_MESSAGE, NO_STREAM):
                return None
            raise
        data, at = b64decode(found.get("data", "")), datetime.fromisoformat(found["time"])
        return Stored(found["subject"], data, found["seq"], at.timestamp())

    async def _between(self, subject: str, start: int, end: float, most: int) -> list[Stored]:
        """Asks the leader for one message after another."""
        found: list[Stored] = []
        while start < end and len(found) < most:
            message = await self._get({"seq": start, "next_by_subj": subject or ">"})
            if message is None or message.sequence >= end:
                break
            found.append(message)
            start = message.sequence + 1
        return found

    async def _walk(self, subject: str, start: int, limit: float) -> list[Stored]:
        between = partial(self._between, subject)
        found = await between(start, inf, SHORT_WALK)
        while SHORT_WALK <= len(found) < limit:
            start = max(start, found[-1].sequence + 1)
            last = (await self.extent()).last_seq
            end = int(min(last + 1, start + limit))
            size = max(1, ceil((end - start) / WALK_PARTS))
            parts = (between(at, min(at + size, end), size) for at in range(start, end, size))
            found += [message for part in await asyncio.gather(*parts) for message in part]
            if end > last:
                # A bucket's value may have moved past the end while the parts were read.
                return found + await between(max(start, end), inf, SHORT_WALK * WALK_PARTS)
            start = end
        return found
