"""One of the coordinators keeps the live stream and the buckets short."""

import asyncio

from covey_bus.bus import Bus
from covey_bus.layout import ACK_WAIT_SECONDS
from covey_bus.sweeper import Sweeper

PAUSE_SECONDS = 4.0


async def archive_ended_goals(bus: Bus, agent_id: str, after_seconds: float) -> None:
    # A goal whose coordinator died just after its end is taken over first, to mirror that end.
    await asyncio.sleep(2 * ACK_WAIT_SECONDS)
    sweeper = None
    while True:
        peers = [card.id for card in await bus.registry.cards() if card.role == bus.role]
        if agent_id == min(peers, default=None):
            sweeper = sweeper or Sweeper(bus.connection, bus.archive, after_seconds)
            more = True
            while more:
                more = await sweeper.sweep()
                for bucket in bus.growing_buckets:
                    await bucket.bind_oldest()
        else:
            sweeper = None
        await asyncio.sleep(PAUSE_SECONDS)
