"""Wait for a goal to end, and print its outcome."""

import asyncio

import click

from covey.cli.connection import goal_argument, open_goal
from covey.cli.outcomes import show_outcome
from covey.cli.output import say
from covey.cli.subcommand import subcommand


@subcommand
@goal_argument
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Give up after this long."
)
async def command(as_json: bool, goal_id: str, timeout: float | None) -> int:
    async with open_goal(goal_id) as goal:
        try:
            return show_outcome(await asyncio.wait_for(goal.result(), timeout), as_json)
        except TimeoutError:
            show_outcome(await goal.status(), as_json)
            say(f"covey: goal {goal.id} has not ended after {timeout:g} s")
            return 1
