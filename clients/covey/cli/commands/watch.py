"""Follow a goal live until it ends."""

import click

from covey.cli.common import connect, subcommand
from covey.cli.following import follow
from covey.cli.outcomes import show_outcome


@subcommand
@click.argument("goal_id", metavar="ID")
async def command(as_json: bool, goal_id: str) -> int:
    async with connect() as client:
        return show_outcome(await follow(await client.goal(goal_id), owned=False), as_json)
