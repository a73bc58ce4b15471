"""Allow what a goal is waiting for."""

import click

from covey.cli.common import connect, say, show_json, subcommand
from covey_protocol.events import brief_call


@subcommand
@click.argument("goal_id", metavar="ID")
@click.argument("approval", required=False)
async def command(as_json: bool, goal_id: str, approval: str | None) -> None:
    async with connect() as client:
        goal = await client.goal(goal_id)
        granted = await goal.approve(approval)
    if as_json:
        show_json({"id": goal.id, "approval": granted, "granted": True})
    else:
        say(f"Approved: {brief_call(granted.capability, granted.arguments)}")
