"""A folder that holds one tree, moves to another, and can tell what a command did to it."""

# pathlib is too slow for every file of a tree.
# ruff: noqa: PTH101, PTH102, PTH208, PTH211

import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from io import BufferedWriter
from pathlib import Path

import msgspec
from msgspec import Struct

from covey_agents.executor.checkouts.disk import remove
from covey_agents.workspace.disk import replace_file
from covey_agents.workspace.stamps import stamp, stamp_of
from covey_agents.workspace.store import EMPTY_TREE, EXECUTABLE, LINK, Entry, Store
from covey_protocol.errors import Code, CoveyError


class Folder(Struct, array_like=True, gc=False):
    """The stamps of all that the tree has in a folder."""

    stamp: int = 0
    files: dict[bytes, int] = {}
    folders: dict[bytes, "Folder"] = {}


class State(Struct):
    tree: str = EMPTY_TREE
    root: Folder = msgspec.field(default_factory=Folder)


@dataclass
class Differences:
    """A path whose kind changed is both gone and new. Nothing below a listed path is listed."""

    changed: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


class Checkout:
    """Between commands it holds its tree and nothing else."""

    def __init__(self, store: Store, folder: Path, lock: BufferedWriter) -> None:
        self.store, self.folder, self.lock = store, folder, lock
        self.files = folder / "files"
        self._state, self._unsaved = State(), False

    @property
    def tree(self) -> str:
        return self._state.tree

    def load(self) -> None:
        try:
            self._state = msgspec.msgpack.decode((self.folder / "state").read_bytes(), type=State)
        except (FileNotFoundError, msgspec.DecodeError):
            self.clear()

    def clear(self) -> None:
        for name in ("state", "files"):
            remove(self.folder / name)
        self.files.mkdir()
        self._state, self._unsaved = State(), True

    def move_to(self, tree: str) -> None:
        if tree == self.tree:
            return
        try:
            files, folders = self.store.compare(self.tree, tree)
        except CoveyError as error:
            if error.code != Code.NOT_FOUND:
                raise
            self.clear()  # Its old tree has been collected.
            files, folders = self.store.compare(EMPTY_TREE, tree)
        for path, old, _ in (*files, *reversed(folders)):
            if old:
                remove(self.files / path)
        for path, _, new in folders:
            if new:
                os.mkdir(f"{self.files}/{path}")
        for path, _, new in files:
            if new:
                self.write(path, new)
        self.record(tree, (path for path, _, _ in (*folders, *files)))

    def write(self, path: str, entry: Entry) -> None:
        target, data = f"{self.files}/{path}", self.store.blob(entry.id)
        if entry.mode == LINK:
            os.symlink(data, os.fsencode(target))
            return
        mode = 0o755 if entry.mode == EXECUTABLE else 0o644
        descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)

    def date(self, times: Mapping[str, int]) -> None:
        """Makes each of these files at least as recent as its time."""
        touched = []
        for path, when in times.items():
            place = f"{self.files}/{path}"
            if self.store.entry(self.tree, path) and os.lstat(place).st_mtime_ns < when:
                os.utime(place, ns=(when, when), follow_symlinks=False)
                touched.append(path)
        self.record(self.tree, touched)

    def record(self, tree: str, paths: Iterable[str]) -> None:
        """Notes that the checkout holds `tree`, now that these paths (parents first) changed."""
        self._unsaved |= tree != self.tree
        self._state.tree = tree
        for path, folder, name in self._places(paths):
            _restamp(folder, name, f"{self.files}/{path}")

    def forget(self, paths: Iterable[str]) -> None:
        for _, folder, name in self._places(paths):
            folder.files.pop(name, None)
            folder.folders.pop(name, None)

    def _places(self, paths: Iterable[str]) -> Iterator[tuple[str, Folder, bytes]]:
        for path in paths:
            self._unsaved = True
            *parents, name = os.fsencode(path).split(b"/")
            folder: Folder | None = self._state.root
            for parent in parents:
                folder = folder and folder.folders.get(parent)
            if folder:
                yield path, folder, name

    def settle(self) -> None:
        """Waits out the clock's tick, in which a file could change again and keep its stamp."""
        if not self._unsaved:
            return
        clock = self.folder / "clock"
        clock.touch()
        start = clock.stat().st_ctime_ns
        clock.touch()
        while clock.stat().st_ctime_ns == start:
            time.sleep(0.001)
            clock.touch()

    def save(self) -> None:
        if self._unsaved:
            self.settle()
            replace_file(self.folder / "state", msgspec.msgpack.encode(self._state))
            self._unsaved = False

    def scan(self) -> Differences:
        found = Differences()
        self.files.chmod(0o755)
        root = os.open(self.files, os.O_RDONLY)
        try:
            self._scan(root, b"./", self._state.root, os.fstat(root), found)
        finally:
            os.close(root)
        return found

    def _scan(
        self, root: int, prefix: bytes, folder: Folder, status: os.stat_result, found: Differences
    ) -> None:
        if (now := stamp_of(status)) != folder.stamp:
            folder.stamp = now
            self._list(os.fsdecode(prefix[2:]), folder, status, found)
        for name, was in folder.files.items():
            if stamp(prefix + name, root) != was:
                path = os.fsdecode(prefix[2:] + name)
                if _is_file_or_link(self.files / path):
                    found.changed.append(path)
                else:
                    self._replaced(path, found)
        for name, inner in folder.folders.items():
            try:
                below = os.lstat(prefix + name, dir_fd=root)
            except FileNotFoundError:
                below = None
            if below and stat.S_ISDIR(below.st_mode):
                self._scan(root, prefix + name + b"/", inner, below, found)
            else:
                self._replaced(os.fsdecode(prefix[2:] + name), found)

    def _list(
        self, prefix: str, folder: Folder, status: os.stat_result, found: Differences
    ) -> None:
        place = f"{self.files}/{prefix}"
        if status.st_mode & 0o7700 != 0o700:
            os.chmod(place, 0o755)
        names = set(os.listdir(os.fsencode(place))).difference(folder.files, folder.folders)
        found.new += [prefix + os.fsdecode(name) for name in sorted(names)]

    def _replaced(self, path: str, found: Differences) -> None:
        found.gone.append(path)
        if os.path.lexists(self.files / path):
            found.new.append(path)


def _restamp(folder: Folder, name: bytes, place: str) -> None:
    folder.files.pop(name, None)
    try:
        status = os.lstat(place)
    except FileNotFoundError:
        status = None
    if status and stat.S_ISDIR(status.st_mode):
        folder.folders.setdefault(name, Folder())
        return
    folder.folders.pop(name, None)
    if status:
        folder.files[name] = stamp_of(status)


def _is_file_or_link(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
