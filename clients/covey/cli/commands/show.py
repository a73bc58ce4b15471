"""Print a goal's state, steps and answer."""

import click

from covey.cli.common import connect, subcommand
from covey.cli.outcomes import show_outcome


@subcommand
@click.argument("goal_id", metavar="ID")
async def command(as_json: bool, goal_id: str) -> None:
    async with connect() as client:
        show_outcome(await (await client.goal(goal_id)).status(), as_json)
