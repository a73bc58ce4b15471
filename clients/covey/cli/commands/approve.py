"""Allow what a goal is waiting for."""

import click

from covey.cli.connection import goal_argument, open_goal
from covey.cli.output import say, show_json
from covey.cli.subcommand import subcommand
from covey_protocol.events import brief_call


@subcommand
@goal_argument
@click.argument("approval", required=False)
async def command(as_json: bool, goal_id: str, approval: str | None) -> None:
    async with open_goal(goal_id) as goal:
        granted = await goal.approve(approval)
    if as_json:
        show_json({"id": goal.id, "approval": granted, "granted": True})
    else:
        say(f"Approved: {brief_call(granted.capability, granted.arguments)}")
