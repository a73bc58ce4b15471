"""Reads and removes the messages of one JetStream stream."""

import asyncio
import random
import time
from base64 import b64decode
from contextlib import suppress
from datetime import datetime
from functools import partial
from math import ceil, inf
from typing import Any, NamedTuple

import msgspec
import nats.errors
from nats.aio.msg import Msg

from covey_bus.connection import NO_MESSAGE, NO_STREAM, Connection, JetStreamError
from covey_bus.replies import TIMEOUT_SECONDS, Mailbox

PAGE_MESSAGES, PAGE_BYTES = 2000, 4 << 20
PAGE_FULL, PAGE_COMPLETE = "Message Size Exceeds MaxBytes", "Batch Completed"
END_OF_STREAM = ("404", "408")
SHORT_WALK = 32
"""Past this many messages, the rest is read in parts side by side."""
WALK_PARTS = 16
PURGE_STEP = 50


class Stored(NamedTuple):
    subject: str
    data: bytes
    sequence: int
    at: float


class Extent(msgspec.Struct):
    messages: int
    last_seq: int


def delivery_of(message: Msg) -> tuple[int, int, float]:
    """How often it was delivered, its place in the stream, and when it was stored."""
    # ...<delivered>.<stream sequence>.<consumer sequence>.<time>.<pending>
    parts = message.reply.split(".")
    first = 4 if len(parts) == 9 else 6
    return int(parts[first]), int(parts[first + 1]), int(parts[first + 3]) / 1e9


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

    async def scan(self, subject: str = "", start: int = 1, limit: int = 0) -> list[Stored]:
        """Every message that matches, in order, or the first `limit` of them."""
        # A consumer is faster. But in a cluster each new one needs the servers' agreement, may be
        # put on one that is dead or behind, and is not to be had while they elect a leader.
        read = self._walk if self._connection.is_clustered else self._consume
        return (await read(subject, start, limit or inf))[: limit or None]

    async def purge_oldest(self, sequences: list[int]) -> None:
        """Removes these messages, given in order, and any before them.

        In short steps: server 2.9 never forgets the subjects of a file that a purge drops whole.
        """
        ends = ({"seq": last + 1} for last in reversed(sequences[::-PURGE_STEP]))
        purge = partial(self._connection.api, f"STREAM.PURGE.{self._name}")
        await asyncio.gather(*map(purge, ends))

    async def purge_through(self, message: Stored) -> None:
        """Removes it and those before it on its subject."""
        request = {"filter": message.subject, "seq": message.sequence + 1}
        await self._connection.api(f"STREAM.PURGE.{self._name}", request)

    async def subjects(self, pattern: str) -> list[str]:
        """Those that match and hold a message."""
        found: list[str] = []
        while True:
            request = {"subjects_filter": pattern, "offset": len(found)}
            info = await self._connection.api(f"STREAM.INFO.{self._name}", request)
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

    async def _walk(self, subject: str, start: int, limit: float) -> list[Stored]:
        """Asks the leader for one message after another."""

        async def between(start: int, end: float, most: int) -> list[Stored]:
            found: list[Stored] = []
            while start < end and len(found) < most:
                message = await self._get({"seq": start, "next_by_subj": subject or ">"})
                if message is None or message.sequence >= end:
                    break
                found.append(message)
                start = message.sequence + 1
            return found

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

    async def _consume(self, subject: str, start: int, limit: float) -> list[Stored]:
        connection = self._connection
        config = {
            "filter_subject": subject,
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": start,
            "ack_policy": "none",
            "mem_storage": True,
            "num_replicas": 1,
            "inactive_threshold": 10 * 10**9,
        }
        request = {"stream_name": self._name, "config": config}
        deadline = time.monotonic() + connection.patience
        while True:
            try:
                created = await connection.api(f"CONSUMER.CREATE.{self._name}", request)
                return await self._pull(f"{self._name}.{created['name']}", limit)
            except JetStreamError as error:
                if error.number == NO_STREAM:
                    return []
                raise
            except (TimeoutError, nats.errors.Error):
                if connection.nats.is_closed or time.monotonic() > deadline:
                    raise connection.unavailable() from None

    async def _pull(self, consumer: str, limit: float) -> list[Stored]:
        found: list[Stored] = []
        send, awaited = self._connection.send, 0
        # A page that is full to the byte ends in silence, so the next try takes another size.
        page = {"max_bytes": PAGE_BYTES - random.randrange(1 << 16), "no_wait": True}
        async with Mailbox(self._connection.nats) as mailbox:
            try:
                while len(found) < limit:
                    if not awaited:
                        awaited = int(min(PAGE_MESSAGES, limit - len(found)))
                        pull = msgspec.json.encode(page | {"batch": awaited})
                        await send(f"$JS.API.CONSUMER.MSG.NEXT.{consumer}", pull, mailbox.subject)
                    message = await mailbox.next(TIMEOUT_SECONDS)
                    if message.reply:
                        _, sequence, at = delivery_of(message)
                        found.append(Stored(message.subject, message.data, sequence, at))
                        awaited -= 1
                    elif (status := message.headers or {}).get("Status") in END_OF_STREAM:
                        break
                    elif status.get("Description") == PAGE_FULL:
                        awaited = 0
                    elif status.get("Description") != PAGE_COMPLETE:
                        raise TimeoutError
            finally:
                await send(f"$JS.API.CONSUMER.DELETE.{consumer}", b"", mailbox.subject)
        return found
