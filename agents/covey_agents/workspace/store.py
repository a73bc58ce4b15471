"""Covey's own git object store: immutable trees, and what can be read or made from them.

Paths are relative, `/`-separated and decoded as `os.fsdecode` does. An empty folder is an entry
whose tree is empty: `files` and `changes` leave those out, and `folder_changes` reports them.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from covey_agents.workspace.disk import io_errors, locked, replace_file, scratch_name, sync_all
from covey_agents.workspace.durability import mark_checked, mend, suspect, sync_objects
from covey_agents.workspace.git import NO_USER_CONFIG, Git
from covey_agents.workspace.objects import (
    BLOB,
    EMPTY_FOLDER,
    EMPTY_TREE,
    EXECUTABLE,
    FILE,
    FOLDER,
    LINK,
    TREE,
    Change,
    Entry,
    PackWriter,
    check_id,
    check_name,
    format_tree,
    hash_object,
    parse_tree,
)
from covey_agents.workspace.stamps import stamp
from covey_protocol.errors import Code, CoveyError

if TYPE_CHECKING:
    import pygit2

__all__ = [
    "EMPTY_FOLDER",
    "EMPTY_TREE",
    "EXECUTABLE",
    "FILE",
    "FOLDER",
    "LINK",
    "Batch",
    "Change",
    "Entry",
    "Store",
]

VERSION = 1
CONFIG = f"""[core]
bare = true
compression = 1
attributesFile = {os.devnull}
[merge]
default = text
"""
MAX_LOOSE_OBJECTS, MAX_LOOSE_BYTES = 200, 8 << 20
# A few small objects can describe an endless tree.
MAX_ENTRIES, MAX_DEPTH = 2_000_000, 200

Edits = Mapping[str, bytes | Entry | None]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.absolute()
        self.git = Git(folder, extra_env=NO_USER_CONFIG)
        self._listing = lru_cache(maxsize=8192)(self._read_tree)
        self._collected = stamp(str(folder / "packed-refs"))
        with io_errors(f"open {folder}"):
            if not folder.exists():
                _create(folder)
            mend(folder, self.git)

    @classmethod
    def at(cls, home: Path) -> "Store":
        return cls(home / f"store-{VERSION}")

    @cached_property
    def repository(self) -> "pygit2.Repository":
        import pygit2  # An unchanged snapshot never pays for this import.

        return pygit2.Repository(str(self.folder))

    def forget(self) -> None:
        """Lets go of caches and mapped packs."""
        self._listing.cache_clear()
        self.__dict__.pop("repository", None)

    def has(self, object_id: str) -> bool:
        self._notice_collection()
        return check_id(object_id) == EMPTY_TREE or self.repository.odb.exists(object_id)

    def blob(self, object_id: str) -> bytes:
        return self._object(object_id, BLOB)

    def size(self, object_id: str) -> int:
        """A blob's length, without loading it."""
        return self.repository.odb.read_header(object_id)[1]

    def listing(self, tree: str) -> Mapping[str, Entry]:
        """The entries directly in a tree, by name."""
        return self._listing(tree)

    def entry(self, tree: str, path: str) -> Entry | None:
        """The file, link or folder at `path`. Links are not followed."""
        entry: Entry | None = Entry(tree, FOLDER)
        for name in path.split("/") if path else ():
            entry = self.listing(entry.id).get(name) if entry and entry.mode == FOLDER else None
        return entry

    def read(self, tree: str, path: str) -> bytes:
        entry = self.entry(tree, path)
        if entry is None or entry.mode == FOLDER:
            raise CoveyError(Code.NOT_FOUND, f"no such file: {path}")
        return self.blob(entry.id)

    def files(self, tree: str) -> dict[str, Entry]:
        """Every file and link."""
        return {path: new for path, _, new in self.changes(EMPTY_TREE, tree) if new}

    def changes(self, old: str, new: str) -> list[Change]:
        """The files and links that differ."""
        return self._compare(old, new)[0]

    def folder_changes(self, old: str, new: str) -> list[Change]:
        """The folders, empty or not, that only one of the trees has. Parents come first."""
        return self._compare(old, new)[1]

    def write(self, tree: str, edits: Edits) -> str:
        """`tree` with each path set to bytes (keeping an executable bit), an entry, or nothing.

        An entry may be a whole folder, such as `EMPTY_FOLDER`. As in git, a folder goes when its
        last entry is removed.
        """
        with self.batch() as batch:
            return batch.write(tree, edits)

    @contextmanager
    def batch(self) -> Iterator["Batch"]:
        """Writes many objects at once. They can be read when the block ends."""
        import pygit2

        batch = Batch(self)
        try:
            with self.in_use():
                self._notice_collection()
                yield batch
                batch.flush()
        except (OSError, pygit2.GitError) as error:
            raise CoveyError(Code.IO_ERROR, f"cannot write to {self.folder}: {error}") from None
        finally:
            batch.discard()

    def merge(self, base: str, ours: str, theirs: str) -> str:
        """A three-way merge. Raises `conflict`, whose details are the paths."""
        from covey_agents.workspace.merge import merge_trees

        return merge_trees(self, base, ours, theirs)

    def diff(self, old: str, new: str) -> bytes:
        """A patch that `git apply` takes. It is always valid UTF-8."""
        from covey_agents.workspace.diff import unified_diff

        return unified_diff(self, old, new)

    def lease(self, tree: str, parent: str | None = None) -> None:
        """Records that all of `tree` is here and in use, so that collection leaves it a while."""
        if not self.renew(tree):
            replace_file(self.folder / "leases" / tree, (parent or "").encode())

    def renew(self, tree: str) -> bool:
        """Extends the tree's lease, if it still has one."""
        try:
            os.utime(self.folder / "leases" / check_id(tree))
        except FileNotFoundError:
            return False
        return True

    def parent(self, tree: str) -> str | None:
        """The snapshot that this one replaced."""
        lease = self.folder / "leases" / check_id(tree)
        return (lease.read_text().strip("\0") or None) if lease.exists() else None

    def sync(self) -> None:
        """Makes every object written so far survive a power cut."""
        with self.in_use():
            sync_objects(self.folder)

    def in_use(self) -> AbstractContextManager[None]:
        """Holds collection off, for work that reuses objects which nothing protects yet."""
        return locked(self.folder / "lock", shared=True)

    def _notice_collection(self) -> None:
        """A deleted pack stays readable to whoever has it open, and its objects to nobody else."""
        collected = stamp(str(self.folder / "packed-refs"))
        if collected != self._collected:
            self._collected = collected
            self.forget()

    def _object(self, object_id: str, kind: int) -> bytes:
        import pygit2

        try:
            found, data = self.repository.odb.read(check_id(object_id))
        except KeyError:
            raise CoveyError(
                Code.NOT_FOUND,
                f"object {object_id} is not in the store; it may have been collected",
            ) from None
        except (OSError, pygit2.GitError) as error:
            suspect(self.folder)
            raise CoveyError(
                Code.CORRUPT, f"cannot read from {self.folder}: {error}; try again to repair it"
            ) from None
        if found != kind:
            raise CoveyError(Code.CORRUPT, f"object {object_id} is of the wrong kind")
        return data

    def _read_tree(self, tree: str) -> dict[str, Entry]:
        return {} if tree == EMPTY_TREE else parse_tree(self._object(tree, TREE))

    def _compare(self, old: str, new: str) -> tuple[list[Change], list[Change]]:
        files: list[Change] = []
        folders: list[Change] = []

        def visit(prefix: str, old: str, new: str, depth: int) -> None:
            if depth > MAX_DEPTH or len(files) + len(folders) > MAX_ENTRIES:
                raise CoveyError(Code.TOO_LARGE, "the tree is too deep or has too many entries")
            olds, news = self.listing(old), self.listing(new)
            for name in sorted(olds.keys() | news.keys()):
                was, now = olds.get(name), news.get(name)
                if was == now:
                    continue
                (old_file, old_folder), (new_file, new_folder) = _split(was), _split(now)
                if old_file or new_file:
                    files.append(Change(prefix + name, old_file, new_file))
                if bool(old_folder) != bool(new_folder):
                    folders.append(Change(prefix + name, old_folder, new_folder))
                if old_folder or new_folder:
                    below = (old_folder or EMPTY_FOLDER).id, (new_folder or EMPTY_FOLDER).id
                    visit(f"{prefix}{name}/", *below, depth + 1)

        visit("", old, new, 0)
        return files, folders


class Batch:
    """A few objects are written loose, and many as one pack."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen: set[str] = set()
        self._pending: list[tuple[str, int, bytes]] = []
        self._pending_bytes = 0
        self._pack: PackWriter | None = None

    def blob(self, data: bytes) -> str:
        return self._add(BLOB, data)

    def write(self, tree: str, edits: Edits) -> str:
        """As `Store.write`. `tree` must have been written before this batch."""
        if any(path.count("/") >= MAX_DEPTH for path in edits):
            raise CoveyError(Code.TOO_LARGE, f"a path is more than {MAX_DEPTH} folders deep")
        return self._write(tree, edits) if edits else tree

    def flush(self) -> None:
        if self._pack:
            self._pack.finish()
        for _, kind, data in self._pending:
            self._store.repository.odb.write(kind, data)

    def discard(self) -> None:
        if self._pack:
            self._pack.discard()

    def _write(self, tree: str, edits: Edits) -> str:
        entries = dict(self._store.listing(tree))
        below: dict[str, dict[str, bytes | Entry | None]] = {}
        for path, value in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = value
            elif value is None:
                entries.pop(name, None)
            else:
                check_name(name)
                entries[name] = self._entry(value, entries.get(name))
        for name, inner in below.items():
            check_name(name)
            file, folder = _split(entries.get(name))
            written = self._write((folder or EMPTY_FOLDER).id, inner)
            if written != EMPTY_TREE and file:
                raise CoveyError(Code.CONFLICT, f"{name} is a file, not a folder", [name])
            if written != EMPTY_TREE:
                entries[name] = Entry(written, FOLDER)
            elif folder and folder != EMPTY_FOLDER and name not in edits:
                del entries[name]
        return self._add(TREE, format_tree(entries))

    def _entry(self, value: bytes | Entry, old: Entry | None) -> Entry:
        if value == EMPTY_FOLDER:
            self._add(TREE, b"")
        if isinstance(value, Entry):
            return value
        return Entry(self.blob(value), EXECUTABLE if old and old.mode == EXECUTABLE else FILE)

    def _add(self, kind: int, data: bytes) -> str:
        object_id = hash_object(kind, data)
        if object_id in self._seen:
            return object_id
        self._seen.add(object_id)
        self._pending.append((object_id, kind, data))
        self._pending_bytes += len(data)
        if len(self._pending) > MAX_LOOSE_OBJECTS or self._pending_bytes > MAX_LOOSE_BYTES:
            self._spill()
        return object_id

    def _spill(self) -> None:
        known = self._store.repository.odb.exists
        for object_id, kind, data in self._pending:
            if not known(object_id):
                self._pack = self._pack or PackWriter(self._store.folder / "objects" / "pack")
                self._pack.add(object_id, kind, data)
        self._pending.clear()
        self._pending_bytes = 0 if self._pack is None else MAX_LOOSE_BYTES + 1


def _split(entry: Entry | None) -> tuple[Entry | None, Entry | None]:
    """The entry as (file or link, folder)."""
    return (None, entry) if entry and entry.mode == FOLDER else (entry, None)


def _create(folder: Path) -> None:
    scratch = scratch_name(folder)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch.mkdir(mode=0o700)
    try:
        for name in ("objects/pack", "refs", "leases", "pins", "snapshots", "applied", "journals"):
            (scratch / name).mkdir(parents=True)
        (scratch / "HEAD").write_text("ref: refs/heads/unused\n")
        (scratch / "config").write_text(CONFIG)
        (scratch / "all-binary").write_text("* -diff\n")
        mark_checked(scratch)
        sync_all([*scratch.iterdir(), scratch])
        scratch.rename(folder)
    except OSError:
        shutil.rmtree(scratch)
        if not folder.exists():  # Otherwise another process was quicker.
            raise
