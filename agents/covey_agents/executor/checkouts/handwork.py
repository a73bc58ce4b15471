"""What a command put outside the tree on purpose, though no patch can hold it."""

import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.disk import walk
from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.kinship import sources_named
from covey_agents.executor.checkouts.products import Supplies
from covey_agents.executor.checkouts.staleness import holds_dependencies
from covey_agents.workspace.disk import read_regular
from covey_agents.workspace.objects import BLOB, EMPTY_TREE, hash_object
from covey_agents.workspace.secrets import TEST_FOLDER, secret_name
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError

MAX_COMPARED_BYTES = 16 << 20
_PATH = re.compile(r"[\w./@+-]+")


def secrets_and_fixtures(
    command: str, files: Path, extras: Iterable[str], since: int
) -> Iterator[str]:
    """Those that it wrote by name."""
    names = set(map(posixpath.basename, _PATH.findall(command)))
    for extra in extras:
        for path, status in _files_in(files, extra) if TEST_FOLDER.search(extra) else ():
            name = posixpath.basename(path)
            if name in names and "." in name and status.st_mtime_ns >= since:
                yield path
        is_secret = posixpath.basename(extra) in names and secret_name(extra)
        if is_secret and os.lstat(files / extra).st_mtime_ns >= since:
            yield extra


def refuse_lost_moves(
    checkout: Checkout, before: str, extras: Iterable[str], had: list[str], since: int
) -> None:
    """A file that is moved out of the tree would be deleted from the user's folder.

    Of the products that the command `had` at its start, only what has arrived since counts.
    """
    store, files = checkout.store, checkout.files
    changes = store.changes(before, checkout.tree)
    gone = {old.id: path for path, old, new in changes if old and not new}
    for _, _, kept in store.changes(EMPTY_TREE, checkout.tree) if gone else ():
        if kept:  # A build may copy a file that was renamed, or that had a twin.
            gone.pop(kept.id, None)
    sizes = set(map(store.size, gone)) - {0}
    for extra in extras if sizes else ():
        was_there = extra in had
        for path, status in _files_in(files, extra):
            if status.st_size not in sizes or (was_there and status.st_ctime_ns < since):
                continue
            if source := gone.get(hash_object(BLOB, read_regular(files / path))):
                raise CoveyError(
                    Code.FORBIDDEN_PATH,
                    f"the command moved {shown(source)} to {shown(path)}, which is ignored or "
                    "secret, so the patch would only delete it; its changes were dropped. "
                    "Change .gitignore first, or use move_path or delete_path",
                )


def patched_dependencies(
    command: str, files: Path, job: Job, supplies: Supplies, since: int
) -> Iterator[str]:
    """Source files that now differ from the user's. One that is only installed again does not."""
    root = os.path.realpath(job.workspace.root)
    for word in filter(sources_named, set(_PATH.findall(command))):
        path = os.path.relpath(os.path.realpath(Path(root, word)), root)  # pnpm's are links.
        for product, origin in job.origins.items():
            if path.startswith(f"{product}/") and holds_dependencies(origin / product):
                theirs = origin / path
                ours = files / path if os.path.lexists(files / path) else supplies.as_seen(theirs)
                if _differ(theirs, ours) and ours.lstat().st_mtime_ns >= since:
                    yield path


def _files_in(files: Path, extra: str) -> Iterator[tuple[str, os.stat_result]]:
    if not holds_dependencies(files / extra) and posixpath.basename(extra) != ".git":
        for place, status in walk(files / extra):
            if stat.S_ISREG(status.st_mode):
                yield place.removeprefix(f"{files}/"), status


def _differ(one: Path, other: Path) -> bool:
    with suppress(OSError):  # One is absent, or is a link.
        return read_regular(one, MAX_COMPARED_BYTES) != read_regular(other, MAX_COMPARED_BYTES)
    return False
