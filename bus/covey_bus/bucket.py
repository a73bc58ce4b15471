"""A key-value bucket. It holds derived state and liveness, never a lock."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress

from covey_bus.connection import ALREADY_WRITTEN, FIRST_WRITE_ONLY, Connection, JetStreamError
from covey_bus.cursor import Stored
from covey_bus.layout import REUSE_SECONDS, bucket_stream, bucket_subject
from covey_bus.stream import Stream
from covey_protocol.errors import Code, CoveyError

MAX_VALUE_BYTES = 1_000_000
RESCAN_SECONDS = 5


class Bucket:
    """Keys are ASCII letters, digits, `_` and `-`, with dots between the parts."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._name = connection, name
        self._stream = Stream(connection, bucket_stream(name))

    async def get(self, key: str) -> bytes | None:
        message = await self._stream.last(self._subject(key))
        return message.data if message and message.data else None

    async def renew(self, key: str) -> bytes | None:
        """Like `get`, and the value is then safe from the collector for days."""
        message = await self._stream.last(subject := self._subject(key))
        if message and message.data and time.time() - message.at > REUSE_SECONDS:
            unchanged = {"Nats-Expected-Last-Subject-Sequence": str(message.sequence)}
            try:
                await self._connection.ask(subject, message.data, unchanged)
            except JetStreamError as error:
                if error.number != ALREADY_WRITTEN:
                    raise
                return await self.get(key)  # It was renewed or collected just now.
        return message.data if message and message.data else None

    async def put(self, key: str, value: bytes) -> None:
        # The server would answer a bigger message by closing the connection for good.
        if len(value) > MAX_VALUE_BYTES:
            raise CoveyError(Code.TOO_LARGE, f"a KV value is limited to {MAX_VALUE_BYTES} bytes")
        await self._connection.ask(self._subject(key), value)

    async def create(self, key: str, value: bytes) -> None:
        """Sets the key if it was never set."""
        await self._connection.write_once(self._subject(key), value)

    async def offer(self, key: str, value: bytes) -> None:
        """Like `create`, without waiting to hear that it arrived."""
        await self._connection.send(self._subject(key), value, headers=FIRST_WRITE_ONLY)

    async def delete(self, key: str) -> None:
        await self._connection.ask(self._subject(key), b"", {"KV-Operation": "DEL"})

    async def items(self, prefix: str = "") -> dict[str, bytes]:
        """The entries whose keys start with `prefix`, least recently written first."""
        whole_parts = prefix[: prefix.rfind(".") + 1]
        listed = await self._stream.subjects(self._subject(whole_parts + ">"))
        wanted = [subject for subject in listed if subject.startswith(self._subject(prefix))]
        return self._entries(await self._stream.last_of_each(wanted))

    async def watch(self, key: str | None = None) -> AsyncGenerator[dict[str, bytes], None]:
        """One entry or all as they are, and then those that have changed, again and again."""
        subject, written, start = self._subject(key or ">"), asyncio.Event(), 1

        async def on_write(_: object) -> None:
            written.set()

        # Writes pass by as plain messages. Each only wakes a scan, which has the truth.
        async with self._connection.subscribed(subject, on_write):
            while True:
                written.clear()
                if messages := await self._stream.scan(subject, start):
                    start = messages[-1].sequence + 1
                yield self._entries(messages)
                with suppress(TimeoutError):
                    await asyncio.wait_for(written.wait(), RESCAN_SECONDS)
                    # The write is seen here before the server has stored it.
                    await asyncio.sleep(0.02)

    def _entries(self, messages: list[Stored]) -> dict[str, bytes]:
        latest = {message.subject.split(".", 2)[2]: message.data for message in messages}
        return {key: data for key, data in latest.items() if data}

    def _subject(self, key: str) -> str:
        return bucket_subject(self._name, key)
