"""Knows a repository again after a move or a fresh clone, so that its memories follow it.

A path does not identify a repository, and neither does a commit, which two projects made from one
template share. So each root's last sighting is kept, and a new root is compared with them all.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from covey_agents.workspace.disk import replace_file
from covey_agents.workspace.git import Git

_URL = re.compile(r"(?:\w+://(?:[^/]*@)?|[^/@]+@)(?P<host>[^/:]+)(?::\d+(?=/))?[:/]+(?P<path>.+)")


class Sighting(Struct, frozen=True):
    memories: str
    """The id that the repository's memories are kept under."""
    root: str
    """Empty once it has left."""
    stamp: str
    """Something that a move keeps, and that no other repository has."""
    head: str | None
    origin: str


def memories_id(home: Path, root: Path, repo: str, head: str | None) -> str:
    """`repo` is the id of the path, which the first repository there uses for its memories."""
    file, stamp = home / "repositories" / repo, _stamp(root)
    last = _read(file)
    if last and (last.stamp, last.head) == (stamp, head):
        return last.memories
    now = Sighting(repo, str(root), stamp, head, _origin(root))
    file.parent.mkdir(exist_ok=True)
    if last and _is_still(last, now):
        memories = last.memories
    else:
        if last:  # it may turn up elsewhere
            _write(file.with_suffix(f".{last.memories}"), structs.replace(last, root=""))
        memories = _recognise(file.parent, now)
    _write(file, structs.replace(now, memories=memories))
    return memories


def _is_still(last: Sighting, now: Sighting) -> bool:
    """Whether the repository at a path is the one that was there before."""
    if last.stamp == now.stamp or (last.origin and last.origin == now.origin):
        return True
    if last.head is None:
        return bool(last.root)
    return bool(Git.of(Path(now.root)).run("cat-file", "-t", last.head, ok=(0, 128)))


def _recognise(folder: Path, now: Sighting) -> str:
    known = {file: seen for file in sorted(folder.iterdir()) if (seen := _read(file))}
    for file, seen in known.items():
        if seen.stamp == now.stamp and (not seen.root or _stamp(Path(seen.root)) != seen.stamp):
            _write(file, structs.replace(seen, root=""))  # what comes to its old path is another
            return seen.memories
    for seen in known.values():
        if now.origin and now.origin in (seen.origin, seen.root):
            return seen.memories
    taken = any(seen.memories == now.memories for seen in known.values())
    return f"{now.memories}-{now.stamp}" if taken else now.memories


def _stamp(root: Path) -> str:
    """When git's configuration last changed; without one, which folder it is and when that did."""
    with suppress(OSError):
        return str((root / ".git" / "config").stat().st_mtime_ns)
    with suppress(OSError):
        status = root.stat()
        return f"{status.st_ino}-{status.st_mtime_ns}"
    return ""


def _origin(root: Path) -> str:
    """What it was cloned from, the same whether by SSH or HTTPS, and without any password."""
    git = Git.of(root)
    if not git.folder.exists():
        return ""
    url = git.run("config", "--local", "remote.origin.url", ok=(0, 1, 128)).decode(errors="replace")
    if not url and git.folder.is_file():  # a worktree is as good as a clone of its main folder
        url = git.text("rev-parse", "--git-common-dir", ok=(0, 128))
    url = url.strip().removeprefix("file://").rstrip("/")
    if remote := _URL.fullmatch(url):
        return f"{remote['host'].lower()}/{remote['path'].removesuffix('.git')}"
    return url and os.path.realpath(root / url.removesuffix("/.git"))


def _read(file: Path) -> Sighting | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Sighting)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _write(file: Path, sighting: Sighting) -> None:
    replace_file(file, msgspec.json.encode(sighting))
