"""One process's way to everything on the bus."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

from nats.aio.msg import Msg

from covey_bus.address import Address
from covey_bus.affinity import Affinity
from covey_bus.archive import Archive
from covey_bus.blobs import Blobs
from covey_bus.bucket import Bucket
from covey_bus.codec import Codec, encode
from covey_bus.connection import Connection, JetStreamError
from covey_bus.layout import LOG
from covey_bus.log import Log
from covey_bus.registry import Registry
from covey_bus.summaries import Summaries
from covey_bus.volumes import GrowingBucket
from covey_protocol.errors import CoveyError
from covey_protocol.facts import AnyMessage, Message


class Backlog(NamedTuple):
    waiting: int
    taken: int


class Bus:
    def __init__(self, address: Address, role: str, patience: float) -> None:
        self.role, self.shared = role, address.shared
        self.connection = Connection(address, patience)
        self.blobs = Blobs(self.connection)
        self.codec = Codec(self.blobs)
        logs, summaries = self.growing_buckets = [
            GrowingBucket(self.connection, name, self.blobs) for name in ("archive", "goals")
        ]
        self.archive, self.summaries = Archive(logs, self.blobs), Summaries(summaries)
        self.log = Log(self.connection, self.codec, self.archive, role)
        self.registry = Registry(self.connection)
        self.affinity = Affinity()

    async def __aenter__(self) -> "Bus":
        await self.connection.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.connection.close()

    def bucket(self, name: str) -> Bucket:
        return Bucket(self.connection, name)

    async def backlog(self, queue: str) -> Backlog:
        try:
            info = await self.connection.api(f"CONSUMER.INFO.{LOG}.{queue}")
        except JetStreamError:
            return Backlog(0, 0)
        return Backlog(info["num_pending"], info["num_ack_pending"])

    async def tell(self, subject: str, message: Message) -> None:
        """Sends a small message to whoever is listening now."""
        await self.connection.send(subject, encode(message))

    def hear(
        self, subject: str, handle: Callable[[AnyMessage, str], Awaitable[None]], group: str = ""
    ) -> AbstractAsyncContextManager[None]:
        """Hands each message and its reply subject to `handle`; in a group, to one member."""

        async def deliver(message: Msg) -> None:
            try:
                decoded = await self.codec.unpack(message.data)
            except CoveyError:
                return
            await handle(decoded, message.reply)

        return self.connection.subscribed(subject, deliver, group)
