"""List goals, newest first."""

import time
from pathlib import Path

import click

from covey.cli.connection import connect
from covey.cli.output import one_line, say, show_json, show_table
from covey.cli.shared_options import named_repo
from covey.cli.subcommand import subcommand
from covey_protocol.errors import Code
from covey_protocol.outcome import GoalSummary

SHOWN = 20


@subcommand
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(1),
    help=f"At most this many [default: {SHOWN}; with --json, all].",
)
@click.option("--here", is_flag=True, help="Only those of this repository.")
@click.option("--dead", is_flag=True, help="Only those with a step that kept killing its agent.")
async def command(repo: str, as_json: bool, limit: int | None, here: bool, dead: bool) -> None:
    async with connect(repo if here else named_repo()) as client:
        goals = await client.goals(here=client.root is not None)
    if dead:
        goals = [goal for goal in goals if goal.error and goal.error.code == Code.DEAD_LETTER]
    if as_json:
        return show_json(goals[:limit])
    if not goals:
        return say("No goals.")
    header = ["ID", "STARTED", "STATUS", "PATCH", "REPOSITORY", "GOAL"]
    return show_table(header, [_row(goal) for goal in goals[: limit or SHOWN]])


def _row(goal: GoalSummary) -> list[str]:
    return [
        goal.id,
        time.strftime("%b %d %H:%M", time.localtime(goal.started)),
        goal.status,
        "" if not goal.changed else "verified" if goal.verified else "yes",
        Path(goal.root).name if goal.root else "",
        one_line(goal.goal)[:60],
    ]
