"""Small file-system habits that the store, the snapshot and apply share."""

import errno
import fcntl
import hashlib
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from covey_protocol.errors import Code, CoveyError


def digest(*parts: str) -> str:
    """A short name for these texts, safe in a file's name."""
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:16]


def scratch_name(path: Path) -> Path:
    return path.with_name(f"tmp_{os.urandom(8).hex()}")


def replace_file(path: Path, data: bytes, *, durable: bool = False, mode: int = 0o666) -> None:
    """Readers see the old content or the new, never a part."""
    scratch = scratch_name(path)
    try:
        with os.fdopen(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        if durable:
            sync(scratch)
        scratch.replace(path)
        if durable:
            sync(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Makes a file's content, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_all(paths: Iterable[Path]) -> None:
    """At once, so that the file system can put them in one commit."""
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(sync, paths))


def read_regular(path: str | Path, limit: int = -1) -> bytes:
    """Never follows a link or waits on a pipe that has just taken the file's place."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    with os.fdopen(descriptor, "rb", buffering=0 if limit < 0 else -1) as file:
        return file.read(limit) or b""


@contextmanager
def locked(path: Path, *, shared: bool = False) -> Iterator[None]:
    """The kernel lets go of the lock when its holder dies."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


@contextmanager
def io_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise io_error(doing, error) from None


def io_error(doing: str, error: Exception) -> CoveyError:
    # By its text, since libgit2 passes on no error number.
    is_full = any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))
    cause = "the disk is full; free some space and try again" if is_full else error
    return CoveyError(Code.IO_ERROR, f"cannot {doing}: {cause}")
