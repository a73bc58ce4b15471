"""The file tools that make a new tree. Each returns it, with a line that says what was done."""

import posixpath
from typing import NamedTuple

from covey_agents.executor.reading import CUT_MARK
from covey_agents.index.breakage import new_syntax_error
from covey_agents.workspace.edit import edit
from covey_agents.workspace.store import EMPTY_FOLDER, FOLDER
from covey_agents.workspace.text import Encoding, as_text, is_legacy, is_utf8, split_lines
from covey_agents.workspace.view import View
from covey_agents.workspace.wording import counted, shown, some
from covey_protocol.errors import Code, CoveyError

MAX_WRITTEN_BYTES = 32 << 20


class Written(NamedTuple):
    tree: str
    report: str


def write(view: View, path: str, content: str, keep_line_ends: bool) -> Written:
    inner, entry = view.locate(path)
    if path.endswith("/") or (entry and entry.mode == FOLDER):
        raise CoveyError(
            Code.INVALID_ARGUMENTS, f"{shown(inner) or '.'} names a folder, not a file"
        )
    before = view.store.blob(entry.id) if entry else None
    _check_whole(content, before or b"")
    was = as_text(before or b"")
    if keep_line_ends and "\r" not in content and 0 < was.count("\n") == was.count("\r\n"):
        content = content.replace("\n", "\r\n")
    size = counted(len(split_lines(content)), "line")
    if before is not None:
        size += f"; it had {len(split_lines(was))}"
    report = f"{'Replaced' if entry else 'Created'} {shown(inner)} ({size})."
    return _save(view, inner, before, _encoded(content, before or b"", inner), report)


def replace(view: View, path: str, old: str, new: str, replace_all: bool) -> Written:
    inner, before = view.file(path)
    _check_whole(new, before)
    try:
        edited = edit(before, old, new, replace_all=replace_all)
    except CoveyError as error:
        if not view.may_read(inner):  # The message would quote the file.
            raise CoveyError(error.code, f"{shown(inner)}: the edit failed; read it") from None
        raise CoveyError(error.code, f"{shown(inner)}: {error.message}", error.details) from None
    where = (
        f"in {edited.replacements} places" if edited.replacements > 1 else f"at line {edited.line}"
    )
    how = "" if edited.exact else " (matched loosely; the file's indentation was kept)"
    return _save(view, inner, before, edited.data, f"Edited {shown(inner)} {where}{how}.")


def make_folder(view: View, path: str) -> Written:
    inner, entry = view.locate(path)
    if entry is None:
        return Written(
            view.store.write(view.tree, {inner: EMPTY_FOLDER}), f"Created {shown(inner)}/."
        )
    if entry.mode != FOLDER:
        raise CoveyError(Code.ALREADY_EXISTS, f"{shown(inner)} is already a file")
    return Written(view.tree, f"{shown(inner) or '.'}/ already exists.")


def move(view: View, source: str, destination: str) -> Written:
    origin, entry = view.existing(source, follow=False)
    if destination.endswith("/") and entry.mode != FOLDER:
        destination += posixpath.basename(origin)
    target, occupant = view.locate(destination, follow=False)
    if not origin or target.startswith(f"{origin}/"):
        raise CoveyError(Code.INVALID_ARGUMENTS, "a folder cannot be moved into itself")
    if occupant and not (occupant == EMPTY_FOLDER and entry.mode == FOLDER and target != origin):
        raise CoveyError(
            Code.ALREADY_EXISTS,
            f"{shown(target) or '.'} already exists: give the whole new path, or delete it first",
        )
    below = [f"/{path}" for path in view.store.files(entry.id)] if entry.mode == FOLDER else [""]
    if any(view.may_read(target + path) and not view.may_read(origin + path) for path in below):
        raise CoveyError(
            Code.DENIED, f"moving {shown(origin)} would lift a policy rule on reading it"
        )
    tree = view.store.write(view.tree, {origin: None, target: entry})
    return Written(tree, f"Moved {shown(origin)} to {shown(target)}.{_left_behind(view, origin)}")


def delete(view: View, path: str) -> Written:
    inner, entry = view.existing(path, follow=False)
    if not inner:
        raise CoveyError(Code.FORBIDDEN_PATH, "the repository's root cannot be deleted")
    size = f"/ ({counted(len(view.store.files(entry.id)), 'file')})" if entry.mode == FOLDER else ""
    tree = view.store.write(view.tree, {inner: None})
    return Written(tree, f"Deleted {shown(inner)}{size}.{_left_behind(view, inner)}")


def _check_whole(text: str, before: bytes) -> None:
    if (mark := CUT_MARK.search(text)) and mark[0].encode() not in before:
        raise CoveyError(
            Code.INVALID_ARGUMENTS,
            f"the text comes from a read that was cut short, at {mark[0]}: "
            "change the file with edit_file, or copy it with run_shell",
        )


def _encoded(content: str, before: bytes, path: str) -> bytes:
    """A file that is replaced stays in its encoding."""
    encoding = Encoding.of(before)
    is_lossy = encoding.name == "utf-8" and "\ufffd" in content and not is_utf8(before)
    if is_lossy or (is_legacy(before) and not content.isascii()):
        raise CoveyError(
            Code.INVALID_INPUT,
            f"{shown(path)} is not UTF-8: use edit_file, or delete it first to write it as UTF-8",
        )
    return encoding.encode(content.removeprefix("\ufeff") if encoding.mark else content)


def _save(view: View, path: str, before: bytes | None, after: bytes, report: str) -> Written:
    if after == before:
        return Written(view.tree, f"{shown(path)} already reads so: nothing changed.")
    if len(after) > MAX_WRITTEN_BYTES:
        raise CoveyError(Code.TOO_LARGE, f"a file may hold {MAX_WRITTEN_BYTES >> 20} MB at most")
    if problem := new_syntax_error(path, before, after):
        report += f" Warning: it now has a syntax error: {problem}"
    return Written(view.store.write(view.tree, {path: after}), report)


def _left_behind(view: View, folder: str) -> str:
    """What a folder that goes leaves on disk. A repository without its files would be broken."""
    outside_tree = (*view.workspace.withheld, *view.workspace.products)
    inside = [path for path in outside_tree if path.startswith(f"{folder}/")]
    if git := next((path for path in inside if path.endswith("/.git")), None):
        raise CoveyError(
            Code.FORBIDDEN_PATH,
            f"{posixpath.dirname(git)} is a git repository of its own: "
            "only the user can move or delete it",
        )
    return f" What is withheld or ignored stays where it is: {some(inside)}." if inside else ""
