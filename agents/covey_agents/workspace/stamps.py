"""Tells from `lstat` alone that a file or folder has not changed."""

import os
import time
from pathlib import Path

MISSING, UNSURE = 1, 0
SECOND = 1_000_000_000


def stamp_of(status: os.stat_result) -> int:
    return hash(
        (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode)
    )


def stamp(path: str | bytes, folder: int | None = None) -> int:
    try:
        return stamp_of(os.lstat(path, dir_fd=folder))
    except OSError:
        return MISSING


def stamps(root: Path, joined: bytes) -> list[int]:
    """Of paths joined by NUL. Nearly all of an unchanged snapshot's time is spent here."""
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return [stamp(path, folder) for path in joined.split(b"\0")] if joined else []
    finally:
        os.close(folder)


def lasting_stamp(path: str | bytes) -> int:
    """The stamp to remember, taken before the content is read.

    A file changed within the clock's last tick could change again and keep its stamp, so it gets
    one that never matches.
    """
    return lasting_stamp_and_size(path)[0]


def lasting_stamp_and_size(path: str | bytes) -> tuple[int, int]:
    now = time.time_ns()
    try:
        status = os.lstat(path)
    except OSError:
        return MISSING, 0
    tick = SECOND // 20 if status.st_ctime_ns % SECOND else 2 * SECOND
    return UNSURE if status.st_ctime_ns > now - tick else stamp_of(status), status.st_size
