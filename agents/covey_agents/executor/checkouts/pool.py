"""Lends out checkouts. Any number of executors may share the pool, and any of them may die."""

import itertools
import os
import tempfile
from pathlib import Path

from covey_agents.executor.checkouts import disk
from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.shelf import Shelf
from covey_agents.workspace.disk import digest
from covey_agents.workspace.store import Store

SCRATCH = ("home", "tmp", "upper", "work")
TEMP_PREFIX = "covey-"


def acquire(home: Path, store: Store, repo: str, goal: str) -> Checkout:
    """A free checkout of the repository: the one that this goal last had, if possible."""
    pool = disk.area(home, "pool") / digest(repo)
    own = (path.parent for path in pool.glob("*/goal") if _last_goal(path.parent) == goal)
    for folder in itertools.chain(own, (pool / str(n) for n in itertools.count())):
        if lock := disk.try_lock(folder):
            return Checkout(store, folder, lock)
    raise AssertionError("there is always another number")


def begin(home: Path, checkout: Checkout, goal: str) -> None:
    """Until `finish`, the checkout counts as spoilt, and its next user will start it afresh."""
    if (checkout.folder / "busy").exists():
        empty(home, checkout.folder)
    checkout.load()
    (checkout.folder / "goal").write_text(goal)
    (checkout.folder / "busy").touch()


def finish(home: Path, checkout: Checkout) -> None:
    if (checkout.folder / "tmp").is_symlink():
        remove_temp_folder(checkout.folder)
    disk.discard(home, [checkout.folder / name for name in SCRATCH])
    checkout.save()
    (checkout.folder / "busy").unlink()
    os.utime(checkout.folder / "lock")


def empty(home: Path, folder: Path) -> None:
    """Leaves nothing of a locked checkout, and loses nothing of the goal that last used it."""
    Shelf(home, _last_goal(folder)).recover(folder)
    remove_temp_folder(folder)
    for name in (*SCRATCH, "state", "files"):
        disk.remove(folder / name)


def temp_folder(checkout: Checkout, short_path: bool) -> Path:
    """A short path leaves room for a socket's name, which may have only 108 bytes in all."""
    link = checkout.folder / "tmp"
    if not short_path:
        link.mkdir()
        return link
    link.symlink_to(folder := Path(tempfile.mkdtemp(prefix=TEMP_PREFIX)).resolve())
    return folder


def remove_temp_folder(folder: Path) -> None:
    if (folder / "tmp").is_symlink():
        disk.remove((folder / "tmp").readlink())
    disk.remove(folder / "tmp")


def _last_goal(folder: Path) -> str:
    try:
        return (folder / "goal").read_text()
    except FileNotFoundError:
        return ""
