"""What a power cut may do to the store, and the repair.

Writes are not synced one by one, which would cost an edit most of its time. All that is new is
synced when a patch comes to depend on it. The rest is checked once after each boot.
"""

import hashlib
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from covey_agents.workspace.disk import locked, replace_file, scratch_name, sync_all
from covey_agents.workspace.git import Git
from covey_agents.workspace.objects import OBJECT_ID
from covey_protocol.errors import CoveyError

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
# Files take their times from a coarser clock.
CLOCK_SLACK_SECONDS = 2
CHECKSUM_BYTES = 20


def sync_objects(store: Path) -> None:
    started = time.time() - CLOCK_SLACK_SECONDS
    fresh = list(_written_since(store, _synced_at(store)))
    sync_all([*fresh, *{path.parent for path in fresh}, store / "objects"])
    # By a rename, so that no other process ever reads a later time from it.
    (marker := scratch_name(store / "synced")).touch()
    os.utime(marker, (started, started))
    marker.replace(store / "synced")


def mend(store: Path, git: Git) -> None:
    """Drops what is torn, for the next snapshot to write again. Nearly free until the next boot."""
    if is_checked(store):
        return
    with locked(store / "lock"):
        if is_checked(store):
            return
        torn = [path for path in _written_since(store, _synced_at(store)) if _is_torn(path)]
        for loose in (path for path in torn if not path.suffix):
            loose.unlink()
        for packed in (path for path in torn if path.suffix):
            _salvage(packed, git)
        _drop_broken_leases(store, git)
        with suppress(OSError):  # A full disk must not keep anyone from reading their patch.
            mark_checked(store)


def mark_checked(folder: Path) -> None:
    replace_file(folder / "checked", _boot())


def suspect(store: Path) -> None:
    """Has whoever opens the store next check all of it."""
    for name in ("synced", "checked"):
        with suppress(OSError):
            (store / name).unlink()


@cache
def _boot() -> bytes:
    """Where the system names no boot, the store is checked only once a read has failed."""
    return BOOT_ID.read_bytes() if BOOT_ID.exists() else b"unknown"


def is_checked(folder: Path) -> bool:
    """Whether the folder was marked since the machine started."""
    try:
        return (folder / "checked").read_bytes() == _boot()
    except FileNotFoundError:
        return False


def _synced_at(store: Path) -> float:
    try:
        moment = (store / "synced").stat().st_mtime
    except FileNotFoundError:
        return 0
    return moment if moment < time.time() else 0  # The clock has been set back.


def _written_since(store: Path, moment: float) -> Iterator[Path]:
    """Loose objects, packs and their indexes."""
    for folder in (store / "objects").iterdir():
        if folder.is_dir() and folder.stat().st_ctime >= moment:
            for path in folder.iterdir():
                loose = OBJECT_ID.fullmatch(folder.name + path.name)
                if (loose or path.suffix in (".pack", ".idx")) and path.stat().st_ctime >= moment:
                    yield path


def _is_torn(path: Path) -> bool:
    if path.suffix:
        with path.open("rb") as file:
            digest, left = hashlib.sha1(), path.stat().st_size - CHECKSUM_BYTES
            while left > 0 and (part := file.read(min(left, 1 << 20))):
                digest.update(part)
                left -= len(part)
            return digest.digest() != file.read()
    try:
        content = zlib.decompress(path.read_bytes())
    except zlib.error:
        return True
    return hashlib.sha1(content).hexdigest() != path.parent.name + path.name


def _salvage(path: Path, git: Git) -> None:
    """Replaces a pack by those of its objects that can still be read."""
    pack = path.with_suffix(".pack")
    path.with_suffix(".idx").unlink(missing_ok=True)
    if pack.exists():
        with suppress(CoveyError):
            git.run("unpack-objects", "-q", "-r", stdin=pack.read_bytes())
        pack.unlink()


def _drop_broken_leases(store: Path, git: Git) -> None:
    """A lease says that all of a tree is here."""
    leases = [path for path in (store / "leases").iterdir() if OBJECT_ID.fullmatch(path.name)]
    if not _are_whole(leases, git):
        for lease in leases:
            if not _are_whole([lease], git):
                lease.unlink()


def _are_whole(leases: list[Path], git: Git) -> bool:
    trees = "".join(f"{lease.name}\n" for lease in leases).encode()
    try:
        git.run("rev-list", "--objects", "--quiet", "--stdin", stdin=trees)
    except CoveyError:
        return False
    return True
