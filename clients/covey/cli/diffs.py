"""A patch on a terminal."""

import os
from collections.abc import Iterable, Iterator

import click

from covey.cli.output import plain
from covey_agents.workspace.hunks import FilePatch, Hunk
from covey_agents.workspace.store import EXECUTABLE, FILE, FOLDER, LINK
from covey_agents.workspace.text import clip
from covey_agents.workspace.wording import counted, shown

COLOURS = {"+": "green", "-": "red"}
KINDS = {FILE: "file", EXECUTABLE: "executable", LINK: "link", FOLDER: "folder"}
BAR_WIDTH, MAX_NAME_WIDTH = 30, 60


def show_patch(files: list[FilePatch], err: bool = False) -> None:
    lines = []
    for file in files:
        lines += ["", title(file), *hunk_lines(file.hunks or file.decoded)]
    echo([*lines, "", *statistics(files)], err)


def echo(lines: Iterable[str], err: bool = False) -> None:
    click.echo("\n".join(lines), err=err, color=None if _wants_colour() else False)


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


def hunk_lines(hunks: list[Hunk]) -> Iterator[str]:
    for hunk in hunks:
        yield click.style(plain(hunk.header), fg="cyan")
        for line in hunk.lines:
            yield click.style(clip(plain(line.removesuffix("\r"))), fg=COLOURS.get(line[0]))


def title(file: FilePatch) -> str:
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
