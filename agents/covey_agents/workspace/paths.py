"""Turns a path that a model or a user gave into a path inside a tree, or refuses it."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from covey_agents.workspace.objects import is_git_name
from covey_agents.workspace.store import FOLDER, LINK, Store
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError

MAX_LINKS, MAX_PATH_BYTES, MAX_NAME_BYTES = 40, 4096, 255


def resolve(store: Store, tree: str, root: str, path: str, *, follow: bool = True) -> str:
    """The path that `path` leads to, through the tree's own links. The root is the empty string.

    Without `follow`, a link in the last place is itself the result.
    """
    _check_spelling(path)
    pending, links = _names(root, path, path)[::-1], 0
    here: list[str] = []
    while pending:
        name = pending.pop()
        if is_git_name(name):
            raise _forbidden(path, "is inside .git, which tools cannot touch")
        if name == ".." and not here:
            raise _outside(path, root)
        if name == "..":
            here.pop()
            continue
        entry = store.entry(tree, "/".join([*here, name]))
        if entry and entry.mode == LINK and (pending or follow):
            if (links := links + 1) > MAX_LINKS:
                raise _forbidden(path, "is a loop of symbolic links")
            target = os.fsdecode(store.blob(entry.id))
            here = [] if target.startswith("/") else here
            pending += _names(root, target, path)[::-1]
            continue
        here.append(name)
        if entry and entry.mode != FOLDER and pending:
            raise CoveyError(Code.NOT_FOUND, f"{shown('/'.join(here))} is a file, not a folder")
    return "/".join(here)


def covering(listed: Iterable[str], path: str) -> str | None:
    """The listed file or folder that is `path` or holds it, on any file system."""
    wanted = _folded(path) + "/"
    return next((p for p in listed if wanted.startswith(_folded(p).rstrip("/") + "/")), None)


def globs_under(folder: str, glob: str) -> list[str]:
    """Gitignore-style patterns, relative to `folder`, for a glob as people write one."""
    glob = glob.removeprefix("./").removeprefix(f"{folder}/")
    braces = re.fullmatch(r"([^{}]*)\{([^{}]*)\}([^{}]*)", glob)
    globs = [braces[1] + one + braces[3] for one in braces[2].split(",")] if braces else [glob]
    return [one if "/" in one else f"**/{one}" for one in globs]


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _check_spelling(path: str) -> None:
    raw = os.fsencode(path)
    if b"\0" in raw:
        raise CoveyError(Code.INVALID_ARGUMENTS, "a path cannot hold a NUL character")
    if len(raw) > MAX_PATH_BYTES or any(len(name) > MAX_NAME_BYTES for name in raw.split(b"/")):
        raise CoveyError(Code.INVALID_ARGUMENTS, f"the path {shown(path[:80])}... is too long")


def _names(root: str, path: str, asked: str) -> list[str]:
    pure = PurePosixPath(path)
    if not pure.is_absolute():
        if pure.parts[:1] == ("~",):
            raise _outside(asked, root)
        return list(pure.parts)
    if pure.is_relative_to(root):
        return list(pure.relative_to(root).parts)
    # The root may have another name, as /tmp has on macOS.
    for above in reversed((pure, *pure.parents)):
        if "\0" not in path and os.path.realpath(above) == root:
            return list(pure.relative_to(above).parts)
    raise _outside(asked, root)


def _outside(path: str, root: str) -> CoveyError:
    return _forbidden(path, f"leads outside the repository; paths start from {root}")


def _forbidden(path: str, why: str) -> CoveyError:
    return CoveyError(Code.FORBIDDEN_PATH, f"{shown(path)} {why}")
