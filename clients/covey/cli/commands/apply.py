"""Write a goal's patch to your files, all or nothing, or commit it to a new branch."""

import re
from pathlib import PurePosixPath

import click

from covey.cli.connection import goal_argument, open_goal
from covey.cli.output import is_interactive, say, show, show_json
from covey.cli.patching import say_left_behind, show_paths
from covey.cli.review import review
from covey.cli.shared_options import named_repo
from covey.cli.subcommand import subcommand
from covey.patches import Patch
from covey.wording import how_to_undo
from covey_agents.workspace.hunks import FilePatch, Selection
from covey_protocol.outcome import Outcome

SUBJECT_CHARACTERS = 72


@subcommand
@goal_argument
@click.option("--branch", metavar="NAME", help="Commit to this new branch; touch no file.")
@click.option(
    "--only",
    multiple=True,
    metavar="PATH[:N,...]",
    help="Take just this file or folder, or these hunks of a file, from 1. Repeatable.",
)
@click.option("--review", "-i", "ask", is_flag=True, help="Show the patch, and ask what to take.")
async def command(
    as_json: bool, goal_id: str, branch: str | None, only: tuple[str, ...], ask: bool
) -> None:
    if ask and (only or not is_interactive()):
        raise click.UsageError("--review needs a terminal, and excludes --only")
    async with open_goal(goal_id) as goal:
        patch, outcome = await goal.patch(named_repo()), await goal.status()
    if outcome.error and not patch.empty:
        say(f"note: this goal {outcome.status}: {outcome.error.message}")
    selection = await review(patch.files) if ask and not patch.empty else _selection(patch, only)
    if branch is not None and selection != {}:
        commit = patch.commit(branch, _message(outcome), selection)
        if as_json:
            show_json({"id": goal.id, "applied": patch.applied, "branch": branch, "commit": commit})
        else:
            show(f"Committed {commit[:12]} to {branch}.")
        return
    paths = patch.apply(selection)
    say_left_behind(patch)
    if as_json:
        show_json({"id": goal.id, "applied": patch.applied, "files": paths})
    elif paths:
        show_paths(f"Applied to {patch.root}", paths)
        say(how_to_undo(goal.id))
    else:
        show("Your files already hold this change." if patch.applied else "Nothing was applied.")


def _selection(patch: Patch, only: tuple[str, ...]) -> Selection | None:
    selection: dict[str, list[int] | None] = {}
    for given in only:
        name = given.removeprefix(f"{patch.root}/").removeprefix("./")
        under = [file.path for file in patch.files if given and _is_under(file, name)]
        if not under and (hunks := re.fullmatch(r"(.+):(\d{1,9}(?:,\d{1,9})*)", name)):
            earlier = selection.get(hunks[1], [])
            numbers = [int(number) - 1 for number in hunks[2].split(",")]
            selection[hunks[1]] = None if earlier is None else earlier + numbers
        else:
            selection |= dict.fromkeys(under or [name])
    return selection or None


def _is_under(file: FilePatch, name: str) -> bool:
    """A file that is moved goes by either of its names."""
    return any(
        PurePosixPath(path).is_relative_to(name) for path in (file.path, file.source) if path
    )


def _message(outcome: Outcome) -> str:
    goal = outcome.goal.strip() or f"Apply the patch of goal {outcome.id}"
    subject = goal.partition("\n")[0][:SUBJECT_CHARACTERS]
    body = [goal] if goal != subject else []
    return "\n\n".join([subject, *body, f"Covey-Goal: {outcome.id}"])
