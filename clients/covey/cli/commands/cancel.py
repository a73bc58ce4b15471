"""Stop a goal. What it changed so far is kept as a patch."""

import asyncio

from covey.cli.connection import goal_argument, open_goal
from covey.cli.outcomes import say_next_step
from covey.cli.output import say, show_json
from covey.cli.subcommand import subcommand

WAIT_SECONDS = 15


@subcommand
@goal_argument
async def command(as_json: bool, goal_id: str) -> None:
    async with open_goal(goal_id) as goal:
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
