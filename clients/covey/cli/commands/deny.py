"""Refuse what a goal is waiting for."""

import click

from covey.cli.connection import goal_argument, open_goal
from covey.cli.output import say, show_json
from covey.cli.subcommand import subcommand
from covey_protocol.events import brief_call


@subcommand
@goal_argument
@click.argument("approval", required=False)
@click.option("--reason", default="", help="Why not. The model is told.")
async def command(as_json: bool, goal_id: str, approval: str | None, reason: str) -> None:
    async with open_goal(goal_id) as goal:
        denied = await goal.deny(approval, reason)
    if as_json:
        show_json({"id": goal.id, "approval": denied, "granted": False})
    else:
        say(f"Denied: {brief_call(denied.capability, denied.arguments)}")
