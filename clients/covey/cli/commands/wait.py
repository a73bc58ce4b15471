"""Wait for a goal to end, and print its outcome."""

import asyncio

import click

from covey.cli.common import connect, say, subcommand
from covey.cli.outcomes import show_outcome


@subcommand
@click.argument("goal_id", metavar="ID")
@click.option("--timeout", type=float, metavar="SECONDS", help="Give up after this long.")
async def command(as_json: bool, goal_id: str, timeout: float | None) -> int:
    async with connect() as client:
        goal = await client.goal(goal_id)
        try:
            return show_outcome(await asyncio.wait_for(goal.result(), timeout), as_json)
        except TimeoutError:
            show_outcome(await goal.status(), as_json)
            say(f"covey: goal {goal.id} has not ended after {timeout:g} s")
            return 1
