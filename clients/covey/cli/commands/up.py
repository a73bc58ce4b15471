"""Start the local server and agents. Any other command does so too."""

from covey.cli.common import connect, say, show_json, subcommand


@subcommand
async def command(as_json: bool) -> None:
    async with connect() as client:
        cards, address = await client.agents(), client.bus.connection.address
    if as_json:
        show_json({"status": "running", "bus": str(address), "agents": cards})
    else:
        say(f"{len(cards)} agents are up on {address}.")
