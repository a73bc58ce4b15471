"""File operations on folders that a command has had its hands on. None follows a link."""

import fcntl
import os
import shutil
import stat
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BufferedWriter
from pathlib import Path

OPEN_AS_IT_IS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
OPAQUE = "user.overlay.opaque"

_sweeper = ThreadPoolExecutor(1)


def area(home: Path, name: str) -> Path:
    return home / "checkouts-1" / name


def trash_name(home: Path) -> Path:
    """Collection removes whatever has such a name."""
    return area(home, f"trash-{os.urandom(8).hex()}")


def try_lock(folder: Path, shared: bool = False) -> BufferedWriter | None:
    """Takes the folder, making it if need be, unless someone else has it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("ab")
    except FileNotFoundError:
        return None
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(lock, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        # Otherwise the folder has just been collected.
        if os.path.samestat(os.fstat(lock.fileno()), (folder / "lock").stat()):
            return lock
    lock.close()
    return None


def is_folder(path: str | Path) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False


def remove(path: Path) -> None:
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        # A command may leave folders read-only, or deeper than Python can recurse.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, path], capture_output=True)
        if os.path.lexists(path):
            raise OSError(f"cannot remove {path}") from None


def discard(home: Path, paths: list[Path]) -> None:
    """Takes them away now, and deletes them in the background: on some disks that is slow."""
    (trash := trash_name(home)).mkdir(mode=0o700)
    for number, path in enumerate(paths):
        try:
            path.rename(trash / str(number))
        except OSError:  # It is absent, or a folder that a command left read-only.
            remove(path)
    _sweeper.submit(remove, trash)


def make_way(base: Path, path: str, folder: bool = False) -> Path:
    """Makes real folders down to `path`, in place of any file or link that is in the way."""
    names = path.rstrip("/").split("/")
    place = base
    for name in names if folder else names[:-1]:
        place /= name
        if not is_folder(place):
            place.unlink(missing_ok=True)
            place.mkdir()
        elif not os.access(place, os.W_OK | os.X_OK):
            place.chmod(0o755)
    return base.joinpath(*names)


def move_into(source: Path, target: Path) -> None:
    """Moves a file or folder. Where both hold the same name, the target's stays."""
    for folder in (source, target):
        if is_folder(folder) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            folder.chmod(0o755)
    if not os.path.lexists(target):
        source.rename(target)
        return
    if is_folder(source) and is_folder(target):
        for child in source.iterdir():
            move_into(child, target / child.name)
    remove(source)


def walk(
    path: Path, enter: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[str, os.stat_result]]:
    """`path` and everything below it. `enter` chooses among the folders below."""
    waiting = [top := str(path)]
    while waiting:
        with suppress(OSError):
            status = os.lstat(place := waiting.pop())
            yield place, status
            if stat.S_ISDIR(status.st_mode) and (place == top or enter(place)):
                waiting += [f"{place}/{name}" for name in os.listdir(place)]  # noqa: PTH208


def copy(base: Path, path: str, target: Path) -> None:
    """Copies `base/path` with its times, though a running command may be changing it."""
    *parents, name = path.rstrip("/").split("/")
    folder = os.open(base, os.O_RDONLY)
    try:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            for parent in parents:
                inner = os.open(parent, OPEN_AS_IT_IS | os.O_DIRECTORY, dir_fd=folder)
                os.close(folder)
                folder = inner
            _copy(folder, name, target)
    finally:
        os.close(folder)


def _copy(folder: int, name: str, target: Path) -> None:
    status = os.lstat(name, dir_fd=folder)
    if os.path.lexists(target) and not (stat.S_ISDIR(status.st_mode) and is_folder(target)):
        return
    if stat.S_ISLNK(status.st_mode):
        target.symlink_to(os.readlink(name, dir_fd=folder))
    elif stat.S_ISCHR(status.st_mode) and not status.st_rdev:
        os.mknod(target, stat.S_IFCHR)  # How an overlay records a deletion.
    elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
        source = os.open(name, OPEN_AS_IT_IS, dir_fd=folder)
        try:
            if stat.S_ISDIR(status.st_mode):
                _copy_folder(source, target)
            else:
                with open(source, "rb", closefd=False) as old, target.open("xb") as new:
                    shutil.copyfileobj(old, new)
                target.chmod(status.st_mode & 0o777)
        finally:
            os.close(source)
        # A product dated in the future would pass for newer than any edit.
        os.utime(target, ns=(status.st_atime_ns, min(status.st_mtime_ns, time.time_ns())))


def _copy_folder(source: int, target: Path) -> None:
    target.mkdir(exist_ok=True)
    with suppress(OSError, AttributeError):  # Most folders have none, and macOS has no such call.
        os.setxattr(target, OPAQUE, os.getxattr(source, OPAQUE))
    for name in os.listdir(source):
        with suppress(FileNotFoundError, PermissionError):
            _copy(source, name, target / name)
