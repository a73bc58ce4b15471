"""Removes the checkouts, goals' products and prepared dependencies that nothing has used lately."""

import time
from collections.abc import Iterable
from pathlib import Path

from covey_agents.executor.checkouts import disk, pool
from covey_agents.workspace.durability import is_checked, mark_checked

HOUR, DAY = 3600, 86_400
# Each kind of folder, and how long it is kept unused. Only parallel commands use a spare checkout.
KEPT_SECONDS = {
    "git/*": 7 * DAY,  # First, since it can go without a write, and the disk may be full.
    "pool/*/0": 7 * DAY,
    "pool/*/[1-9]*": HOUR,
    "goals/*": DAY,
    "prepared/*": 30 * DAY,
}


def drop_after_boot(home: Path) -> None:
    """Checkouts are never synced, so one from before a power cut may hold anything."""
    area = disk.area(home, "")
    if not is_checked(area):
        collect(home, max_age=0, patterns=("pool/*/*", "git/*"))
        area.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark_checked(area)


def collect(
    home: Path, max_age: float | None = None, patterns: Iterable[str] = KEPT_SECONDS
) -> int:
    """Returns how many folders went. `max_age`, in seconds, replaces the usual ages."""
    removed = 0
    for trash in disk.area(home, "").glob("trash-*"):
        disk.remove(trash)
    for pattern in patterns:
        oldest = time.time() - (KEPT_SECONDS[pattern] if max_age is None else max_age)
        for folder in disk.area(home, "").glob(pattern):
            if _last_used(folder) > oldest or not (lock := disk.try_lock(folder)):
                continue
            with lock:
                pool.empty(home, folder)
                # Under another name, so that nobody takes up a folder that is half gone.
                trash = folder.rename(disk.trash_name(home))
            disk.remove(trash)
            removed += 1
    return removed


def _last_used(folder: Path) -> float:
    try:
        return max(folder.stat().st_mtime, (folder / "lock").stat().st_mtime)
    except FileNotFoundError:
        return folder.stat().st_mtime if folder.exists() else time.time()
