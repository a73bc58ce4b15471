"""Asks which of a patch to take: all, by file or by hunk."""

from covey.cli.approvals import read_line
from covey.cli.diffs import echo, hunk_lines, show_patch, title
from covey.cli.output import say
from covey_agents.workspace.hunks import FilePatch, Hunk, Selection


async def review(files: list[FilePatch]) -> Selection | None:
    """None for all of the patch, and empty for nothing. Silence accepts nothing."""
    show_patch(files, err=True)
    answer = await _ask("Apply? [y]es, [n]o, choose by [f]ile or by [h]unk: ", "ynfh")
    if answer in "yn":
        return None if answer == "y" else {}
    selection: dict[str, list[int] | None] = {}
    for file in files:
        echo(["", title(file)], err=True)
        parts = [[hunk] for hunk in file.hunks] if answer == "h" and file.divisible else []
        taken = await _choose(parts or [file.hunks or file.decoded], "hunk" if parts else "file")
        if taken is None:
            return {}
        if taken:
            selection[file.path] = taken if len(taken) < len(parts) else None
    return None if selection == dict.fromkeys(file.path for file in files) else selection


async def _choose(parts: list[list[Hunk]], noun: str) -> list[int] | None:
    """The indexes of the parts accepted, or nothing if the user quits."""
    taken = []
    for index, hunks in enumerate(parts):
        echo(hunk_lines(hunks), err=True)
        answer = await _ask(f"Take this {noun}? [y]es, [n]o, [q]uit and take nothing: ", "ynq")
        if answer == "q":
            return None
        taken += [index] * (answer == "y")
    return taken


async def _ask(prompt: str, choices: str) -> str:
    while (answer := (await read_line(prompt)).lower()[:1] or "n") not in choices:
        say(f"Answer one of: {', '.join(choices)}.")
    return answer
