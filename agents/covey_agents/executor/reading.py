"""The text of a file, and the names in a folder, each within a cap."""

import posixpath
import re
from collections import Counter

from covey_agents.workspace.exclusions import matching_glob
from covey_agents.workspace.store import EMPTY_FOLDER, EMPTY_TREE, FOLDER
from covey_agents.workspace.text import clip, numbered, split_lines
from covey_agents.workspace.view import View
from covey_agents.workspace.wording import counted, shown
from covey_protocol.errors import Code, CoveyError

MAX_LINES, MAX_CHARACTERS, MAX_NAMES = 2_000, 40_000, 300
# What `read_text` puts in place of what it leaves out.
CUT_MARK = re.compile(
    r"\[cut: the file has \d+ lines; go on with start_line=\d+]|\[line cut: [\d,]+ more characters]"
)


def read_text(view: View, path: str, start: int, end: int | None, with_numbers: bool) -> str:
    inner, text = view.text(path)
    lines, start = split_lines(text), max(start, 1)
    if start > max(len(lines), 1):
        size = counted(len(lines), "line")
        raise CoveyError(Code.INVALID_ARGUMENTS, f"{shown(inner)} has only {size}")
    if end is not None and 0 < end < start:
        raise CoveyError(Code.INVALID_ARGUMENTS, "end_line is before start_line")
    kept: list[str] = []
    room = MAX_CHARACTERS
    for number, line in enumerate(lines[start - 1 : end if end and end > 0 else None], start):
        line = numbered(clip(line), number) if with_numbers else clip(line)
        room -= len(line)
        if room < 0 or len(kept) == MAX_LINES:
            kept.append(f"[cut: the file has {len(lines)} lines; go on with start_line={number}]")
            break
        kept.append(line)
    return "".join(kept)


def list_names(view: View, path: str, glob: str | None) -> str:
    inner, entry = view.existing(path)
    if entry.mode != FOLDER:
        return shown(inner)
    files, folders = view.store.compare(EMPTY_TREE, entry.id)
    names = [file.path for file in files] + [f"{p}/" for p, _, e in folders if e == EMPTY_FOLDER]
    names = [name for name in names if view.may_read(posixpath.join(inner, name))]
    if glob:
        names = matching_glob(names, inner, glob)
    if not names:
        return "[no file matches]" if glob else "[empty folder]"
    rows = sorted(names) if glob else _outline(names)
    listed = [shown(posixpath.join(inner, row)) for row in rows[:MAX_NAMES]]
    if len(listed) < len(names):
        listed.append(f"[cut: {len(names):,} files in all; narrow with path or glob]")
    return "\n".join(listed)


def _outline(names: list[str]) -> list[str]:
    """The deepest listing that fits, with the folders below it counted instead of opened."""
    rows = _to_depth(names, 1)
    for depth in range(2, max(name.count("/") for name in names) + 2):
        deeper = _to_depth(names, depth)
        if len(deeper) > MAX_NAMES:
            break
        rows = deeper
    return rows


def _to_depth(names: list[str], depth: int) -> list[str]:
    rows: list[str] = []
    closed: Counter[str] = Counter()
    for name in names:
        *above, rest = name.split("/", depth)
        if len(above) == depth and rest:
            closed["/".join(above)] += 1
        else:
            rows.append(name)
    return sorted(rows + [f"{name}/ ({counted(n, 'file')})" for name, n in closed.items()])
