"""Run a failed goal again, without redoing the steps that succeeded."""

import click

from covey.cli.common import connect, is_interactive, subcommand
from covey.cli.following import follow
from covey.cli.outcomes import show_detached, show_outcome


@subcommand
@click.argument("goal_id", metavar="ID")
@click.option("--detach", is_flag=True, help="Leave it running.")
async def command(as_json: bool, goal_id: str, detach: bool) -> int:
    async with connect() as client:
        goal = await client.retry(goal_id, attended=detach or is_interactive())
        if detach:
            return show_detached(goal.id, as_json)
        return show_outcome(await follow(goal, owned=True), as_json)
