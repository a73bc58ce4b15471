"""Keeps an agent's leases and its card alive, even while a handler hogs the event loop."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from covey_bus.address import Address
from covey_bus.codec import encode
from covey_bus.connection import FIRST_WRITE_ONLY, Connection
from covey_bus.registry import Registry
from covey_protocol.capability import AgentCard
from covey_protocol.errors import CoveyError
from covey_protocol.facts import Result

BEAT_SECONDS = 0.5
CARD_SECONDS = 2.0
IN_PROGRESS = b"+WPI"


class Heartbeat:
    """A thread with a connection of its own."""

    def __init__(self, address: Address, card: Callable[[], AgentCard]) -> None:
        self._address, self._card = address, card
        self._leases: dict[object, str] = {}
        self._answers: dict[object, tuple[float, str, Result]] = {}
        self.released_at = time.monotonic()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True

    @contextmanager
    def holding(self, lease: str) -> Iterator[None]:
        """`lease` is a queue's ack subject or a caller's inbox: both take the same beat."""
        self._leases[token := object()] = lease
        try:
            yield
        finally:
            self.released_at = time.monotonic()
            del self._leases[token]

    @contextmanager
    def answering_after(self, seconds: float, subject: str, result: Result) -> Iterator[None]:
        """Sends `result` at each beat from then on, if the block has not ended."""
        self._answers[token := object()] = time.monotonic() + seconds, subject, result
        try:
            yield
        finally:
            del self._answers[token]

    @property
    def idle_seconds(self) -> float:
        """All work holds a lease: a call, and a coordinator's goal too."""
        return 0 if self._leases else time.monotonic() - self.released_at

    def _run(self) -> None:
        asyncio.run(self._beat())

    async def _beat(self) -> None:
        connection = await self._connect()
        announcing = asyncio.create_task(self._announce(Registry(connection)))
        while not self._stopping:
            await asyncio.sleep(BEAT_SECONDS)
            for lease in self._leases.copy().values():
                await connection.send(lease, IN_PROGRESS)
            for due, subject, result in self._answers.copy().values():
                if due < time.monotonic():
                    await connection.send(subject, encode(result), headers=FIRST_WRITE_ONLY)
        announcing.cancel()
        await connection.close()

    async def _connect(self) -> Connection:
        while True:
            connection = Connection(self._address, patience=0)
            with suppress(CoveyError):
                await connection.open()
                return connection
            await asyncio.sleep(BEAT_SECONDS)

    async def _announce(self, registry: Registry) -> None:
        pause = CARD_SECONDS
        while True:
            await asyncio.sleep(pause)
            pause = BEAT_SECONDS
            if not self._stopping:
                with suppress(CoveyError):
                    await registry.announce(self._card())
                    pause = CARD_SECONDS
