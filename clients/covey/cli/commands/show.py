"""Print what a goal did: its steps, thoughts, calls, files, cost and answer."""

import click
import msgspec

from covey.cli.common import connect, show_json, subcommand
from covey.cli.outcomes import show_outcome
from covey.cli.summaries import show_summary
from covey_protocol.summary import summarise


@subcommand
@click.argument("goal_id", metavar="ID")
@click.option("--all", "in_full", is_flag=True, help="Cut nothing from long lists and thoughts.")
async def command(as_json: bool, goal_id: str, in_full: bool) -> None:
    async with connect() as client:
        goal = await client.goal(goal_id)
        outcome, summary = await goal.status(), summarise(await goal.state())
    if as_json:
        show_json(msgspec.structs.asdict(outcome) | {"summary": summary})
    else:
        show_summary(outcome, summary, in_full)
        show_outcome(outcome, as_json=False)
