"""Which capabilities exist, and which agents are alive."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeVar

import msgspec

from covey_bus.bucket import Bucket
from covey_bus.connection import Connection
from covey_protocol.capability import AgentCard, Capability
from covey_protocol.routing import Directory

FRESH_SECONDS = 1.0

T = TypeVar("T")


class Registry:
    def __init__(self, connection: Connection) -> None:
        self._cards = Bucket(connection, "agents")
        # Kept when agents leave, so that a step can wait for one that is being restarted.
        self._catalog = Bucket(connection, "capabilities")
        self.latest = Directory([], [])
        self._read_at = float("-inf")
        self._reading = asyncio.Lock()

    async def directory(self, max_age: float = FRESH_SECONDS) -> Directory:
        oldest = time.monotonic() - max_age
        if self._read_at < oldest:
            async with self._reading:
                if self._read_at < oldest:
                    started = time.monotonic()
                    self.latest, self._read_at = await self._read(), started
        return self.latest

    async def knowing(self, names: Iterable[str]) -> Directory:
        """A directory that is read afresh unless a live agent offers each of these."""
        directory = await self.directory()
        if all(directory.is_served(name) for name in names):
            return directory
        return await self.directory(max_age=0.02)

    async def publish(self, capabilities: Iterable[Capability]) -> None:
        await asyncio.gather(
            *(
                self._catalog.put(f"{c.route.role}.{c.name}", msgspec.json.encode(c))
                for c in capabilities
            )
        )

    async def announce(self, card: AgentCard) -> None:
        await self._cards.put(f"{card.role}.{card.id}", msgspec.json.encode(card))

    async def withdraw(self, role: str, agent: str) -> None:
        await self._cards.delete(f"{role}.{agent}")

    async def cards(self) -> list[AgentCard]:
        # Permissions guard a key's first part, so a value that claims another role is dropped.
        cards = _decoded(await self._cards.items(), AgentCard)
        return [card for role, card in cards if card.role == role]

    async def _read(self) -> Directory:
        items, cards = await asyncio.gather(self._catalog.items(), self.cards())
        catalog = (c for role, c in _decoded(items, Capability) if c.route.role == role)
        return Directory(catalog, cards)


def _decoded(items: dict[str, bytes], kind: type[T]) -> Iterable[tuple[str, T]]:
    for key, data in items.items():
        with suppress(msgspec.DecodeError):
            yield key.partition(".")[0], msgspec.json.decode(data, type=kind)
