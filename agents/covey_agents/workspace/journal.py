"""Changes many of the user's files as one: after any crash, all are old or all become new.

New contents are first synced to a staging folder in the tree, beside links to the old ones. Each
step is then one rename, which can be told from the file's content to be done or not. The journal's
suffix says what recovery must do: `tidy` up, go `forward`, or go `back`.
"""

import errno
import os
import shutil
import stat
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from covey_agents.workspace.disk import locked, read_regular, scratch_name, sync, sync_all
from covey_agents.workspace.objects import BLOB, hash_object, mode_of
from covey_agents.workspace.products import STAGING_PREFIX
from covey_agents.workspace.store import EXECUTABLE, FOLDER, LINK, Entry, Store
from covey_agents.workspace.wording import conflict
from covey_protocol.errors import Code, CoveyError

MAX_READ_BYTES = 1 << 29
# What stands for a pipe, a socket or a file too large to read: equal to no real entry.
FOREIGN = Entry("", 0)


class Version(Struct, frozen=True):
    entry: Entry
    permissions: int | None = None
    """Left to the umask if absent."""


class Step(Struct, frozen=True):
    path: bytes
    old: Version | None
    new: Version | None


class Transaction(Struct, frozen=True):
    root: str
    steps: list[Step]
    make: list[bytes]
    """Folders to create, parents first."""
    prune: list[bytes]
    """Folders that the steps leave empty, to remove; parents first."""
    receipt: str
    """The file in the store that says, once it is replaced, that the change was made."""
    folder_permissions: dict[bytes, int] = {}
    version: Literal[1] = 1


def exclusively(store: Store) -> AbstractContextManager[None]:
    """One apply, undo or recovery at a time."""
    return locked(store.folder / "apply-lock")


def look(root: Path, path: str) -> tuple[Entry | None, bytes]:
    """What is at `path` now, and its content. A folder, or a path through a link, is nothing."""
    try:
        status = os.lstat(root / path) if _is_reachable(root, path) else None
    except FileNotFoundError:
        status = None
    if status is None or stat.S_ISDIR(status.st_mode):
        return None, b""
    if stat.S_ISLNK(status.st_mode):
        data = os.readlink(os.fsencode(root / path))  # noqa: PTH115 (Path would tidy the text)
    elif stat.S_ISREG(status.st_mode) and status.st_size <= MAX_READ_BYTES:
        data = read_regular(root / path)
    else:
        return FOREIGN, b""
    return Entry(hash_object(BLOB, data), mode_of(status.st_mode)), data


def is_folder(root: Path, path: str) -> bool:
    """A real folder, with no link on the way."""
    try:
        return _is_reachable(root, path) and stat.S_IFMT(os.lstat(root / path).st_mode) == FOLDER
    except FileNotFoundError:
        return False


def _is_reachable(root: Path, path: str) -> bool:
    parent = path.rpartition("/")[0]
    return not parent or is_folder(root, parent)


def commit(store: Store, transaction: Transaction, receipt: bytes) -> None:
    """Makes the whole change, or raises having made none. The caller holds `exclusively`."""
    Journal(store, os.urandom(8).hex(), transaction).run(receipt)


def resume(store: Store) -> list[str]:
    """Ends every interrupted change, and says how. The caller holds `exclusively`."""
    notes = []
    for path in sorted((store.folder / "journals").iterdir()):
        if path.suffix == ".receipt" or not path.exists():
            continue
        try:
            transaction = msgspec.msgpack.decode(path.read_bytes(), type=Transaction)
        except msgspec.DecodeError:
            if path.suffix != ".tidy":
                raise CoveyError(Code.CORRUPT, f"cannot read the apply journal {path}") from None
            # Cut short while it was written, before the tree was touched.
            path.with_suffix(".receipt").unlink(missing_ok=True)
            path.unlink()
            continue
        journal = Journal(store, path.stem, transaction, path.suffix)
        # A root that is missing may be on a disk that will be mounted again.
        if Path(transaction.root).is_dir() or path.suffix == ".tidy":
            notes += journal.recover()
    return notes


class Journal:
    def __init__(self, store: Store, name: str, change: Transaction, phase: str = ".tidy") -> None:
        self._store, self._change, self._root = store, change, Path(change.root)
        self._file = store.folder / "journals" / f"{name}{phase}"
        self._receipt = self._file.with_suffix(".receipt")
        self._stage = self._root / f"{STAGING_PREFIX}{name}"

    def run(self, receipt: bytes) -> None:
        try:
            self._prepare(receipt)
            self._enter(".forward")
            self._forward()
        except BaseException:
            if self._file.suffix == ".tidy" or self._receipt.exists():
                self._abandon()
                raise
        with suppress(OSError):  # The change is whole; the next command can sweep up.
            self._tidy()

    def recover(self) -> list[str]:
        if self._file.suffix == ".tidy":
            self._tidy()
            return []
        return [f"an interrupted change to {self._root} was {self._conclude()}"]

    def _conclude(self) -> str:
        if self._file.suffix == ".back":
            self._abandon()
            return "rolled back"
        try:
            if self._receipt.exists():
                self._forward()
        except (OSError, CoveyError) as error:
            self._abandon()
            return f"rolled back ({error})"
        self._tidy()
        return "finished"

    def _prepare(self, receipt: bytes) -> None:
        self._file.write_bytes(msgspec.msgpack.encode(self._change))
        self._receipt.write_bytes(receipt)
        sync_all([self._file, self._receipt, self._file.parent])
        self._stage.mkdir(mode=0o700)
        (self._stage / ".gitignore").write_bytes(b"*\n")
        written = [self._root, self._stage]
        for n, step in enumerate(self._change.steps):
            target = self._root / os.fsdecode(step.path)
            if step.old:
                # So that going back needs no space. Without hard links, it reads the store.
                with suppress(OSError):
                    os.link(target, self._stage / f"old-{n}", follow_symlinks=False)
            if step.new:
                self._write(self._stage / f"new-{n}", step.new, target if step.old else self._root)
                if step.new.entry.mode != LINK:
                    written.append(self._stage / f"new-{n}")
        sync_all(written)

    def _write(self, path: Path, version: Version, owner: Path) -> None:
        data, scratch = self._store.blob(version.entry.id), scratch_name(path)
        if version.entry.mode == LINK:
            os.symlink(data, os.fsencode(scratch))  # noqa: PTH211 (Path would tidy the text)
        else:
            scratch.touch(0o777 if version.entry.mode == EXECUTABLE else 0o666, exist_ok=False)
            scratch.write_bytes(data)
        with suppress(PermissionError, FileNotFoundError):
            status = owner.lstat()
            if owner != self._root or os.geteuid() == 0:
                os.lchown(scratch, status.st_uid, status.st_gid)
        if version.permissions is not None and version.entry.mode != LINK:
            scratch.chmod(version.permissions)
        scratch.replace(path)

    def _enter(self, phase: str) -> None:
        self._file = self._file.replace(self._file.with_suffix(phase))
        sync(self._file.parent)

    def _forward(self) -> None:
        self._move("new", self._change.prune, self._change.make)
        receipt = self._store.folder / self._change.receipt
        self._receipt.replace(receipt)
        sync(receipt.parent)

    def _abandon(self) -> None:
        if self._file.suffix != ".tidy":
            self._enter(".back")
            self._move("old", self._change.make, self._change.prune)
        self._tidy()

    def _tidy(self) -> None:
        if self._file.suffix != ".tidy":
            self._enter(".tidy")
        with suppress(FileNotFoundError):
            shutil.rmtree(self._stage)
        self._receipt.unlink(missing_ok=True)
        self._file.unlink(missing_ok=True)

    def _move(self, side: str, prune: list[bytes], make: list[bytes]) -> None:
        """Brings the tree to one side: deletions first, as a file may give way to a folder."""
        steps = list(enumerate(self._change.steps))
        for n, step in steps:
            if getattr(step, side) is None:
                self._step(n, step, side)
        for folder in map(os.fsdecode, reversed(prune)):
            if is_folder(self._root, folder):
                _remove_if_empty(self._root / folder)
        for folder in map(os.fsdecode, make):
            if not is_folder(self._root, folder):
                self._check_way(folder)
                bits = self._change.folder_permissions.get(os.fsencode(folder), 0o777)
                (self._root / folder).mkdir(bits | 0o700)
        for n, step in steps:
            if getattr(step, side) is not None:
                self._step(n, step, side)
        touched = [*(step.path for _, step in steps), *prune, *make]
        parents = {(self._root / os.fsdecode(path)).parent for path in touched}
        sync_all(parent for parent in parents if parent.is_dir())

    def _step(self, n: int, step: Step, side: str) -> None:
        source, goal = (step.old, step.new) if side == "new" else (step.new, step.old)
        path, staged = os.fsdecode(step.path), self._stage / f"{side}-{n}"
        now = look(self._root, path)[0]
        if now == (goal and goal.entry):
            return
        if now != (source and source.entry):
            # The user has edited it since. Their work stands, whichever way we are going.
            was_moved = goal is not None and self._stage.exists() and not os.path.lexists(staged)
            if side == "old" or was_moved:
                return
            raise conflict([path])
        if goal is None:
            (self._root / path).unlink()
            return
        if not os.path.lexists(staged):
            self._stage.mkdir(mode=0o700, exist_ok=True)
            self._write(staged, goal, self._root / path)
            if goal.entry.mode != LINK:
                sync(staged)
        self._check_way(path)
        staged.replace(self._root / path)

    def _check_way(self, path: str) -> None:
        if not _is_reachable(self._root, path):
            raise conflict([path])


def _remove_if_empty(folder: Path) -> None:
    try:
        folder.rmdir()
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
