"""Reads a stream onwards through a consumer, which is made anew if it is lost."""

import time
from typing import NamedTuple

import msgspec
import nats.errors
from nats.aio.msg import Msg

from covey_bus.connection import NO_STREAM, Connection, JetStreamError
from covey_bus.replies import TIMEOUT_SECONDS, Mailbox

PAGE_MESSAGES, PAGE_BYTES = 2000, 4 << 20
PAGE_FULL, PAGE_COMPLETE = "Message Size Exceeds MaxBytes", "Batch Completed"
END_OF_STREAM = ("404", "408")
UNUSED_SECONDS = 60


class Stored(NamedTuple):
    subject: str
    data: bytes
    sequence: int
    at: float


def delivery_of(message: Msg) -> tuple[int, int, int, float]:
    """How often it was delivered, its places in the stream and the consumer, and its time."""
    # ...<delivered>.<stream sequence>.<consumer sequence>.<time>.<pending>
    parts = message.reply.split(".")
    count, sequence, place, at = parts[4:8] if len(parts) == 9 else parts[6:10]
    return int(count), int(sequence), int(place), int(at) / 1e9


class Cursor:
    def __init__(self, connection: Connection, stream: str, subject: str, start: int) -> None:
        self._connection, self._stream, self._subject = connection, stream, subject
        self._start, self._consumer, self._received = start, "", 0
        self._heard_at = 0.0

    async def read(self, limit: float) -> list[Stored]:
        """The next messages: fewer than `limit` only if there are no more."""
        connection = self._connection
        found: list[Stored] = []
        self._heard_at = time.monotonic()
        while True:
            try:
                self._consumer = self._consumer or await self._create()
                await self._pull(found, limit)
                return found
            except JetStreamError as error:
                if error.number != NO_STREAM:
                    raise
                return found
            except (TimeoutError, nats.errors.Error):
                await self.aclose()
                silence = time.monotonic() - self._heard_at
                if connection.nats.is_closed or silence > connection.patience:
                    raise connection.unavailable() from None

    async def aclose(self) -> None:
        if consumer := self._consumer:
            self._consumer, self._received = "", 0
            nobody = self._connection.nats.new_inbox()
            await self._connection.send(f"$JS.API.CONSUMER.DELETE.{consumer}", b"", nobody)

    async def _create(self) -> str:
        config = {
            "filter_subject": self._subject,
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": self._start,
            "ack_policy": "none",
            "mem_storage": True,
            "num_replicas": 1,
            "inactive_threshold": UNUSED_SECONDS * 10**9,
        }
        request = {"stream_name": self._stream, "config": config}
        created = await self._connection.api(f"CONSUMER.CREATE.{self._stream}", request)
        return f"{self._stream}.{created['name']}"

    async def _pull(self, found: list[Stored], limit: float) -> None:
        """Raises `TimeoutError` at any doubt. A page that is full to the byte ends in silence."""
        next_page, awaited = f"$JS.API.CONSUMER.MSG.NEXT.{self._consumer}", 0
        async with Mailbox(self._connection.nats) as mailbox:
            while len(found) < limit:
                if not awaited:
                    awaited = int(min(PAGE_MESSAGES, limit - len(found)))
                    page = {"batch": awaited, "max_bytes": PAGE_BYTES, "no_wait": True}
                    request = msgspec.json.encode(page)
                    await self._connection.send(next_page, request, mailbox.subject)
                message = await mailbox.next(TIMEOUT_SECONDS)
                if message.reply:
                    found.append(self._take(message))
                    awaited -= 1
                elif (status := message.headers or {}).get("Status") in END_OF_STREAM:
                    return
                elif status.get("Description") == PAGE_FULL:
                    awaited = 0
                elif status.get("Description") != PAGE_COMPLETE:
                    raise TimeoutError

    def _take(self, message: Msg) -> Stored:
        _, sequence, place, at = delivery_of(message)
        if place != self._received + 1:
            raise TimeoutError
        self._start, self._received, self._heard_at = sequence + 1, place, time.monotonic()
        return Stored(message.subject, message.data, sequence, at)
