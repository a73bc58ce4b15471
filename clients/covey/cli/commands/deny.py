"""Refuse what a goal is waiting for."""

import click

from covey.cli.common import connect, say, show_json, subcommand
from covey_protocol.events import brief_call


@subcommand
@click.argument("goal_id", metavar="ID")
@click.argument("approval", required=False)
@click.option("--reason", default="", help="Why not. The model is told.")
async def command(as_json: bool, goal_id: str, approval: str | None, reason: str) -> None:
    async with connect() as client:
        goal = await client.goal(goal_id)
        denied = await goal.deny(approval, reason)
    if as_json:
        show_json({"id": goal.id, "approval": denied, "granted": False})
    else:
        say(f"Denied: {brief_call(denied.capability, denied.arguments)}")
