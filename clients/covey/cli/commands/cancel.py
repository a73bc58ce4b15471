"""Stop a goal. What it changed so far is kept as a patch."""

import asyncio

import click

from covey.cli.common import connect, say, show_json, subcommand
from covey.cli.outcomes import say_next_step

WAIT_SECONDS = 15


@subcommand
@click.argument("goal_id", metavar="ID")
async def command(as_json: bool, goal_id: str) -> None:
    async with connect() as client:
        goal = await client.goal(goal_id)
        await goal.cancel()
        try:
            outcome = await asyncio.wait_for(goal.result(), WAIT_SECONDS)
        except TimeoutError:
            outcome = await goal.status()
    if as_json:
        return show_json(outcome)
    if outcome.finished is None:
        return say(f"Goal {outcome.id} will be cancelled as soon as a coordinator sees it.")
    say(
        f"Goal {outcome.id} "
        + ("is cancelled." if outcome.status == "cancelled" else f"had already {outcome.status}.")
    )
    return say_next_step(outcome)
