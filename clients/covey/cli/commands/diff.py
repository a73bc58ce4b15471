"""Print a goal's patch: coloured on a terminal, and otherwise as `git apply` takes it."""

import sys

import click

from covey.cli.connection import goal_argument, open_goal
from covey.cli.diffs import echo, show_patch, statistics
from covey.cli.output import say, show_json
from covey.cli.subcommand import subcommand
from covey_agents.workspace.hunks import FilePatch
from covey_agents.workspace.wording import shown


@subcommand
@goal_argument
@click.option("--stat", is_flag=True, help="Only list the files, with counts of lines.")
async def command(as_json: bool, goal_id: str, stat: bool) -> None:
    async with open_goal(goal_id) as goal:
        patch = await goal.changes()
    if as_json:
        files = [_summary(file) for file in patch.files]
        show_json({"id": goal.id, "patch": patch.text, "applied": patch.applied, "files": files})
    elif patch.empty:
        say(f"Goal {goal.id} has changed nothing.")
    elif stat:
        echo(statistics(patch.files))
    elif sys.stdout.isatty():
        show_patch(patch.files)
    else:
        sys.stdout.buffer.write(patch.text.encode())
        sys.stdout.buffer.flush()


def _summary(file: FilePatch) -> dict[str, object]:
    return {
        "path": shown(file.path),
        "status": file.status,
        "source": file.source and shown(file.source),
        "binary": file.binary,
        "added": file.count("+"),
        "removed": file.count("-"),
        "hunks": [hunk.header for hunk in file.hunks],
    }
