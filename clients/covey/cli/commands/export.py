"""Print a goal's whole log as JSON Lines."""

from pathlib import Path

import click

from covey.cli.common import connect, say, show_json, subcommand
from covey.history import as_json_lines


@subcommand
@click.argument("goal_id", metavar="ID")
@click.option("--output", "-o", metavar="FILE", help="Write it to this file.")
async def command(as_json: bool, goal_id: str, output: str | None) -> None:
    async with connect() as client:
        entries = await (await client.goal(goal_id)).log()
    if output:
        Path(output).write_text(as_json_lines(entries))
        say(f"Wrote {len(entries):,} lines to {output}.")
    if as_json:
        show_json(entries)
    elif not output:
        print(as_json_lines(entries), end="")
