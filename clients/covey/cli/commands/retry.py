"""Run a failed goal again, without redoing the steps that succeeded."""

import click

from covey.cli.connection import connect_for, find_goal, goal_argument
from covey.cli.following import follow
from covey.cli.outcomes import show_detached, show_outcome
from covey.cli.output import is_interactive
from covey.cli.subcommand import subcommand


@subcommand
@goal_argument
@click.option("--detach", is_flag=True, help="Leave it running.")
async def command(as_json: bool, goal_id: str, detach: bool) -> int:
    async with connect_for(goal_id) as client:
        failed = await find_goal(client, goal_id)
        goal = await client.retry(failed.id, attended=detach or is_interactive())
        if detach:
            return show_detached(goal.id, as_json)
        return show_outcome(await follow(goal, owned=True), as_json)
