"""Finds the bus: the one that the settings name, or else the local stack."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from covey.local.stack import Stack
from covey_agents.config.load import typed_path
from covey_agents.config.settings import Settings
from covey_bus.address import Address
from covey_protocol.errors import CoveyError

Announce = Callable[[str], None]
RESTART_TRIES = 50


def named_bus(settings: Settings) -> Address | None:
    if settings.bus.credentials:
        from covey_bus.credentials import address_from

        return address_from(typed_path(settings.bus.credentials), settings.bus.url)
    return Address(settings.bus.url) if settings.bus.url else None


@contextmanager
def bus_address(settings: Settings, announce: Announce = lambda _: None) -> Iterator[Address]:
    """A local stack is started if need be, and stays up for as long as this is held."""
    if address := named_bus(settings):
        yield address
        return
    stack = Stack(settings.home)
    with stack.in_use():
        stack.start(announce)
        yield stack.wait_until_ready()


async def join(
    stack: Stack,
    connect: Callable[[Address], Awaitable[None]],
    announce: Announce,
    meanwhile: Callable[[], None],
) -> None:
    """Connects to the local stack. If it has to be started, `meanwhile` runs while it starts."""

    def start() -> Address:
        stack.start(announce)
        meanwhile()
        return stack.wait_until_ready()

    for remaining in reversed(range(RESTART_TRIES)):
        address = stack.address() or await asyncio.to_thread(start)
        try:
            return await connect(address)
        except CoveyError:
            # The supervisor is restarting the server.
            if not remaining:
                raise
            await asyncio.sleep(0.1)
