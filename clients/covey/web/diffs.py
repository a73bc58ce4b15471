"""A patch as JSON."""

from collections.abc import Iterator

from msgspec import Struct

from covey.patches import Patch
from covey.web.colours import Pieces, coloured
from covey_agents.workspace.hunks import FilePatch
from covey_agents.workspace.store import Entry, Store
from covey_agents.workspace.wording import shown

# Colouring parses whole files, so it stops at this many.
COLOURED_FILES = 50


class DiffHunk(Struct, omit_defaults=True):
    header: str
    old_start: int
    new_start: int
    lines: list[str]
    """Each starts with `+`, `-`, a space or a backslash."""
    colours: list[Pieces] | None = None


class DiffFile(Struct):
    path: str
    status: str
    source: str | None
    """Where it was moved from."""
    binary: bool
    old_mode: str | None
    new_mode: str | None
    divisible: bool
    """Whether its hunks can be taken one by one."""
    added: int
    removed: int
    hunks: list[DiffHunk]


class Diff(Struct):
    files: list[DiffFile]
    applied: bool


def diff_of(patch: Patch, colour: bool) -> Diff:
    files = [_file(file) for file in patch.files]
    for source, file in zip(patch.files[:COLOURED_FILES] if colour else [], files, strict=False):
        if source.hunks:
            _colour(patch.store, source, file.hunks)
    return Diff(files, patch.applied)


def _colour(store: Store, file: FilePatch, hunks: list[DiffHunk]) -> None:
    def side(entry: Entry | None, spans: list[slice]) -> Iterator[Pieces]:
        rows = [row for span in spans for row in range(span.start, span.stop)]
        return iter(coloured(file.path, store.blob(entry.id) if entry else b"", rows).values())

    old = side(file.old, [hunk.old for hunk in file.hunks])
    new = side(file.new, [hunk.new for hunk in file.hunks])
    for hunk in hunks:
        hunk.colours = []
        for line in hunk.lines:
            before = next(old) if line[0] in " -" else []
            hunk.colours.append(next(new) if line[0] in " +" else before)


def _file(file: FilePatch) -> DiffFile:
    hunks = file.hunks or file.decoded
    old_mode, new_mode = (f"{entry.mode:o}" if entry else None for entry in (file.old, file.new))
    return DiffFile(
        path=shown(file.path),
        status=file.status,
        source=file.source and shown(file.source),
        binary=file.binary,
        old_mode=old_mode,
        new_mode=new_mode,
        divisible=file.divisible,
        added=file.count("+"),
        removed=file.count("-"),
        hunks=[DiffHunk(h.header, h.old.start + 1, h.new.start + 1, h.lines) for h in hunks],
    )
