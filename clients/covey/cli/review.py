"""Shows a patch on the terminal, and asks which of it to take: all, by file or by hunk."""

import asyncio
import os
from collections.abc import Iterable, Iterator

import click

from covey.cli.approvals import read_line
from covey.cli.output import plain, say
from covey.patches import Patch
from covey_agents.workspace.hunks import FilePatch, Hunk, Selection
from covey_agents.workspace.store import EXECUTABLE, FILE, FOLDER, LINK
from covey_agents.workspace.text import clip
from covey_agents.workspace.wording import counted, shown

COLOURS = {"+": "green", "-": "red"}
KINDS = {FILE: "file", EXECUTABLE: "executable", LINK: "link", FOLDER: "folder"}
BAR_WIDTH, MAX_NAME_WIDTH = 30, 60


async def offer(patch: Patch) -> list[str]:
    """Reviews the patch with the user, and applies what they accept. Returns the changed paths."""
    selection = await review(patch.files)
    if not selection:
        return []
    whole = selection == dict.fromkeys(file.path for file in patch.files)
    return await asyncio.to_thread(patch.apply, None if whole else selection)


async def review(files: list[FilePatch]) -> Selection:
    """Empty if nothing is accepted. Silence, or the end of input, accepts nothing."""
    echo([*coloured(files), "", *statistics(files)], err=True)
    answer = await _ask("Apply? [y]es, [n]o, choose by [f]ile or by [h]unk: ", "ynfh")
    if answer in "yn":
        return dict.fromkeys(file.path for file in files) if answer == "y" else {}
    selection: dict[str, list[int] | None] = {}
    for file in files:
        echo(["", _title(file)], err=True)
        parts = [[hunk] for hunk in file.hunks] if answer == "h" and file.divisible else []
        taken = await _choose(parts or [file.hunks], "hunk" if parts else "file")
        if taken is None:
            return {}
        if taken:
            selection[file.path] = taken if len(taken) < len(parts) else None
    return selection


def echo(lines: Iterable[str], err: bool = False) -> None:
    click.echo("\n".join(lines), err=err, color=None if _wants_colour() else False)


def coloured(files: list[FilePatch]) -> Iterator[str]:
    for file in files:
        yield from ("", _title(file))
        for hunk in file.hunks:
            yield from _hunk(hunk)


def statistics(files: list[FilePatch]) -> Iterator[str]:
    rows = [(_name(file), file.count("+"), file.count("-"), _remark(file)) for file in files]
    width = min(max((len(row[0]) for row in rows), default=0), MAX_NAME_WIDTH)
    scale = max([BAR_WIDTH, *(added + removed for _, added, removed, _ in rows)]) / BAR_WIDTH
    for name, added, removed, remark in rows:
        bar = "".join(
            click.style(sign * max(round(count / scale), 1), fg=COLOURS[sign])
            for sign, count in (("+", added), ("-", removed))
            if count
        )
        yield " ".join(filter(None, [f" {name:<{width}} | {added + removed:>4}", bar, remark]))
    added, removed = (sum(file.count(sign) for file in files) for sign in ("+", "-"))
    yield f" {counted(len(files), 'file')} changed, +{added:,} -{removed:,}"


async def _choose(parts: list[list[Hunk]], noun: str) -> list[int] | None:
    """The indexes of the parts accepted, or nothing if the user quits."""
    taken = []
    for index, hunks in enumerate(parts):
        echo([line for hunk in hunks for line in _hunk(hunk)], err=True)
        answer = await _ask(f"Take this {noun}? [y]es, [n]o, [q]uit and take nothing: ", "ynq")
        if answer == "q":
            return None
        taken += [index] * (answer == "y")
    return taken


async def _ask(prompt: str, choices: str) -> str:
    while (answer := (await read_line(prompt)).lower()[:1] or "n") not in choices:
        say(f"Answer one of: {', '.join(choices)}.")
    return answer


def _hunk(hunk: Hunk) -> Iterator[str]:
    yield click.style(plain(hunk.header), fg="cyan")
    for line in hunk.lines:
        yield click.style(clip(plain(line.removesuffix("\r"))), fg=COLOURS.get(line[0]))


def _title(file: FilePatch) -> str:
    return click.style(f"{_name(file)} {_remark(file)}".rstrip(), bold=True)


def _name(file: FilePatch) -> str:
    names = " => ".join(map(shown, filter(None, (file.source, file.path))))
    return plain(names.replace("\n", "\\n"))


def _remark(file: FilePatch) -> str:
    """What the lines do not show."""
    old, new = (KINDS[entry.mode] if entry else None for entry in (file.old, file.new))
    remarks = [] if file.status == "modified" else [f"{file.status} {new or old}"]
    if old and new and old != new:
        remarks.append(f"{old} becomes {new}")
    if file.binary:
        remarks.append("binary")
    return f"({', '.join(remarks)})" if remarks else ""


def _wants_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
