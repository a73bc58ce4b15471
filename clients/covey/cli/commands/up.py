"""Start the local server and agents. Any other command does so too."""

from covey.cli.connection import connect
from covey.cli.output import say, show_json
from covey.cli.subcommand import subcommand


@subcommand
async def command(as_json: bool) -> None:
    async with connect() as client:
        cards, address = await client.agents(), client.bus.connection.address
    if as_json:
        show_json({"status": "running", "bus": str(address), "agents": cards})
    else:
        say(f"{len(cards)} agents are up on {address}.")
