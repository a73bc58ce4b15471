"""List the live agents, with their load and queues."""

import msgspec

from covey.cli.connection import connect
from covey.cli.output import say, show_json, show_table
from covey.cli.subcommand import subcommand


@subcommand
async def command(as_json: bool) -> None:
    async with connect() as client:
        cards = await client.agents()
        queued = await client.queues()
    if as_json:
        return show_json([msgspec.to_builtins(c) | {"queued": queued[c.role]} for c in cards])
    if not cards:
        return say("No agent is alive on this bus.")
    rows = [
        [
            card.id + (" (draining)" if card.draining else ""),
            card.host,
            str(card.pid),
            " ".join(f"{name} {lane.busy}/{lane.slots}" for name, lane in card.lanes.items()),
            str(sum(queued[card.role].values())),
            ", ".join(card.capabilities),
        ]
        for card in cards
    ]
    return show_table(["AGENT", "HOST", "PID", "BUSY", "QUEUED", "CAPABILITIES"], rows)
