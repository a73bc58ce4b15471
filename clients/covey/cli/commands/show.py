"""Print what a goal did: its steps, thoughts, calls, files, cost and answer."""

import click
import msgspec

from covey.cli.connection import goal_argument, open_goal
from covey.cli.outcomes import show_outcome
from covey.cli.output import show_json
from covey.cli.subcommand import subcommand
from covey.cli.summaries import show_summary
from covey_protocol.summary import summarise


@subcommand
@goal_argument
@click.option("--all", "in_full", is_flag=True, help="Cut nothing from long lists and thoughts.")
async def command(as_json: bool, goal_id: str, in_full: bool) -> None:
    async with open_goal(goal_id) as goal:
        outcome, summary = await goal.status(), summarise(await goal.state())
    if as_json:
        show_json(msgspec.structs.asdict(outcome) | {"summary": summary})
    else:
        show_summary(outcome, summary, in_full)
        show_outcome(outcome, as_json=False)
