"""One of the coordinators keeps the live stream and the buckets short."""

import asyncio
from contextlib import suppress
from functools import partial

from covey_bus.bus import Bus
from covey_bus.layout import ACK_WAIT_SECONDS
from covey_bus.sweeper import Sweeper

PAUSE_SECONDS = 4.0


async def archive_ended_goals(bus: Bus, agent_id: str, after_seconds: float) -> None:
    # A goal whose coordinator died just after its end is taken over first, to mirror that end.
    await asyncio.sleep(2 * ACK_WAIT_SECONDS)
    while True:
        # It starts afresh after a reconnection, since a server that crashed may have lost writes.
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as stop:
                with bus.connection.on_reconnect(partial(stop.reschedule, 0)):
                    await _sweep_while_first(bus, agent_id, after_seconds)
        await asyncio.sleep(PAUSE_SECONDS)


async def _sweep_while_first(bus: Bus, agent_id: str, after_seconds: float) -> None:
    sweeper = Sweeper(bus.connection, bus.archive, after_seconds)
    bindings = [bucket.binding() for bucket in bus.growing_buckets]
    while True:
        peers = [card.id for card in await bus.registry.cards() if card.role == bus.role]
        if agent_id != min(peers, default=None):
            return
        more = True
        while more:
            more = await sweeper.sweep()
            for binding in bindings:
                await anext(binding)
        await asyncio.sleep(PAUSE_SECONDS)
