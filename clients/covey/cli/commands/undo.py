"""Reverse a goal's applied patch, keeping your later edits."""

import click

from covey.cli.common import connect, show_json, subcommand
from covey.cli.patching import named_repo, show_paths


@subcommand
@click.argument("goal_id", metavar="ID")
async def command(as_json: bool, goal_id: str) -> None:
    async with connect() as client:
        patch = await (await client.goal(goal_id)).patch(named_repo())
    paths = patch.undo()
    if as_json:
        show_json({"id": patch.goal, "applied": False, "files": paths})
    else:
        show_paths(f"Undone in {patch.root}", paths)
