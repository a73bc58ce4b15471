"""Wait for a goal to end, and print its outcome."""

import asyncio
from contextlib import suppress

import click

from covey.cli.connection import connect_for, find_goal, goal_argument
from covey.cli.outcomes import say_approvals, show_outcome
from covey.cli.output import say
from covey.cli.subcommand import subcommand
from covey.client import Client
from covey.goal import Goal
from covey_protocol.errors import CoveyError
from covey_protocol.outcome import Approval


@subcommand
@goal_argument
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Give up after this long."
)
async def command(as_json: bool, goal_id: str, timeout: float | None) -> int:
    async with connect_for(goal_id) as client:
        goal = await find_goal(client, goal_id)
        telling = asyncio.create_task(_tell_of_approvals(client, goal))
        try:
            return show_outcome(await asyncio.wait_for(goal.result(), timeout), as_json)
        except TimeoutError:
            show_outcome(await goal.status(), as_json)
            say(f"covey: goal {goal.id} has not ended after {timeout:g} s")
            return 1
        finally:
            telling.cancel()


async def _tell_of_approvals(client: Client, goal: Goal) -> None:
    """Or the user would wait for a goal that is waiting for them."""
    told: list[Approval] = []
    with suppress(CoveyError):
        async for summary in client.watch(goal.id):
            if summary.status == "waiting":
                waiting = (await goal.status()).approvals
                say_approvals(goal.id, [approval for approval in waiting if approval not in told])
                told = waiting
