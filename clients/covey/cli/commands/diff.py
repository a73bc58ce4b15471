"""Print a goal's patch: coloured on a terminal, and otherwise as `git apply` takes it."""

import sys
from pathlib import Path

import click

from covey.cli.common import connect, say, show_json, subcommand
from covey.cli.review import coloured, echo, statistics
from covey.goal import COLLECTED
from covey.patches import Patch
from covey_agents.workspace.hunks import FilePatch
from covey_agents.workspace.store import EMPTY_TREE
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError


@subcommand
@click.argument("goal_id", metavar="ID")
@click.option("--stat", is_flag=True, help="Only list the files, with counts of lines.")
async def command(as_json: bool, goal_id: str, stat: bool) -> None:
    async with connect() as client:
        outcome = await (await client.goal(goal_id)).status()
    if COLLECTED in outcome.notes:
        raise CoveyError(Code.NOT_FOUND, COLLECTED)
    base = outcome.base or EMPTY_TREE
    root = Path(outcome.root or ".")
    patch = Patch(client.trees.store, root, outcome.id, base, outcome.tree or base)
    if as_json:
        files = [_summary(file) for file in patch.files]
        show_json(
            {"id": outcome.id, "patch": outcome.patch, "applied": outcome.applied, "files": files}
        )
    elif patch.empty:
        say(f"Goal {outcome.id} has changed nothing.")
    elif stat:
        echo(statistics(patch.files))
    elif sys.stdout.isatty():
        echo([*coloured(patch.files), "", *statistics(patch.files)])
    else:
        sys.stdout.buffer.write(outcome.patch.encode())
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
