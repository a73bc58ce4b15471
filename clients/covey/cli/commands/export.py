"""Print a goal's whole log as JSON Lines."""

from pathlib import Path

import click

from covey.cli.connection import goal_argument, open_goal
from covey.cli.output import say, show_json
from covey.cli.subcommand import subcommand
from covey.history import as_json_lines


@subcommand
@goal_argument
@click.option("--output", "-o", metavar="FILE", help="Write it to this file.")
async def command(as_json: bool, goal_id: str, output: str | None) -> None:
    async with open_goal(goal_id) as goal:
        entries = await goal.log()
    if output:
        Path(output).write_text(as_json_lines(entries))
        say(f"Wrote {len(entries):,} lines to {output}.")
    if as_json:
        show_json(entries)
    elif not output:
        print(as_json_lines(entries), end="", flush=True)
