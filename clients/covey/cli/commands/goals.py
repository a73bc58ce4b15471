"""List goals, newest first."""

import click

from covey.cli.connection import connect
from covey.cli.output import show_json
from covey.cli.shared_options import named_repo
from covey.cli.subcommand import subcommand
from covey.cli.summaries import show_goals
from covey_protocol.errors import Code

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
        show_json(goals[:limit])
    else:
        show_goals(goals[: limit or SHOWN])
