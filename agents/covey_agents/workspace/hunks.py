"""A patch in the pieces that a reviewer accepts or rejects, and the tree made of those accepted."""

import io
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import pygit2

from covey_agents.workspace.store import EMPTY_FOLDER, LINK, Change, Entry, Store
from covey_agents.workspace.text import as_text, is_binary
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError

Selection = Mapping[str, Collection[int] | None]
"""By path: the indexes of the hunks to take, or `None` for all of that file's change."""


@dataclass(frozen=True)
class Hunk:
    header: str
    lines: list[str]
    """Each starts with `+`, `-`, a space or a backslash, and has no LF."""
    old: slice
    new: slice


@dataclass(frozen=True)
class FilePatch:
    path: str
    """An empty folder's ends in `/`."""
    status: Literal["added", "deleted", "modified", "moved"]
    old: Entry | None
    new: Entry | None
    source: str | None = None
    """Where it was moved from."""
    binary: bool = False
    hunks: list[Hunk] = field(default_factory=list)
    decoded: list[Hunk] = field(default_factory=list)
    """For reading only: the change to UTF-16 or UTF-32 text, which is binary to git."""

    @property
    def divisible(self) -> bool:
        """Whether its hunks can be taken one by one."""
        regular = self.old and self.new and LINK not in (self.old.mode, self.new.mode)
        return bool(regular) and len(self.hunks) > 1

    def count(self, sign: Literal["+", "-"]) -> int:
        return sum(line[0] == sign for hunk in self.hunks or self.decoded for line in hunk.lines)


def file_patches(store: Store, base: str, final: str) -> list[FilePatch]:
    changes, folders = store.compare(base, final)
    vanished: dict[Entry, list[str]] = defaultdict(list)
    for path, old, new in reversed(changes):
        if old and not new and store.size(old.id):
            vanished[old].append(path)
    moves = {p: vanished[new].pop() for p, old, new in changes if new and not old and vanished[new]}
    sources = set(moves.values())
    patches = [
        FilePatch(change.path, "moved", change.new, change.new, moves[change.path])
        if change.path in moves
        else _file_patch(store, change)
        for change in changes
        if change.path not in sources
    ]
    patches += [
        FilePatch(f"{path}/", "added" if new else "deleted", old, new)
        for path, old, new in folders
        if EMPTY_FOLDER in (old, new)
    ]
    return sorted(patches, key=lambda patch: patch.path)


def select(store: Store, base: str, patches: list[FilePatch], selection: Selection) -> str:
    """`base` with only the selected part of the change."""
    by_path = {shown(patch.path): patch for patch in patches}
    edits: dict[str, bytes | Entry | None] = {}
    for path, hunks in selection.items():
        if (patch := by_path.get(shown(path))) is None:
            raise CoveyError(Code.INVALID_INPUT, f"the patch does not change {shown(path)}")
        every = set(range(len(patch.hunks)))
        if hunks is None or (hunks and set(hunks) == every):
            if patch.source:
                edits[patch.source] = None
            name = patch.path.removesuffix("/")
            edits[name] = patch.new or edits.get(name)
        elif hunks and not (patch.divisible and every.issuperset(hunks)):
            raise CoveyError(Code.INVALID_INPUT, f"{shown(path)} has no such hunk")
        elif hunks:
            edits[patch.path] = _with_hunks(store, patch, sorted(set(hunks)))
    return store.write(base, edits)


def _file_patch(store: Store, change: Change) -> FilePatch:
    path, old, new = change
    before, after = (store.blob(entry.id) if entry else b"" for entry in (old, new))
    diff = pygit2.Patch.create_from(before, after)
    status: Literal["added", "deleted", "modified"]
    status = "modified" if old and new else "added" if new else "deleted"
    hunks = [_hunk(hunk) for hunk in diff.hunks]
    binary = bool(diff.delta.is_binary)
    decoded = _decoded_hunks(before, after) if binary else []
    return FilePatch(path, status, old, new, binary=binary, hunks=hunks, decoded=decoded)


def _decoded_hunks(before: bytes, after: bytes) -> list[Hunk]:
    if is_binary(before) or is_binary(after):
        return []
    diff = pygit2.Patch.create_from(as_text(before).encode(), as_text(after).encode())
    return [_hunk(hunk) for hunk in diff.hunks]


def _hunk(hunk: pygit2.DiffHunk) -> Hunk:
    lines = [
        line.origin + line.raw_content.decode(errors="backslashreplace").removesuffix("\n")
        if line.origin in "+- "
        else "\\ No newline at end of file"
        for line in hunk.lines
    ]
    old, new = max(hunk.old_start - 1, 0), max(hunk.new_start - 1, 0)
    spans = slice(old, old + hunk.old_lines), slice(new, new + hunk.new_lines)
    return Hunk(hunk.header.rstrip("\n"), lines, *spans)


def _with_hunks(store: Store, patch: FilePatch, indexes: list[int]) -> bytes:
    lines, new = (io.BytesIO(store.blob(e.id)).readlines() for e in (patch.old, patch.new) if e)
    for hunk in (patch.hunks[index] for index in reversed(indexes)):
        lines[hunk.old] = new[hunk.new]
    return b"".join(lines)
