"""Covey's own git object store: immutable trees, and what can be read or made from them.

Paths are relative, `/`-separated and decoded as `os.fsdecode` does. An empty folder is an entry
whose tree is empty: `files` and `changes` leave those out, and `compare` reports them.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from covey_agents.workspace.batch import Batch, Edits
from covey_agents.workspace.compare import Comparison, compare_trees
from covey_agents.workspace.disk import io_error, io_errors, locked, replace_file
from covey_agents.workspace.durability import mend, suspect, sync_objects
from covey_agents.workspace.git import NO_USER_CONFIG, Git
from covey_agents.workspace.layout import create_store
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
    check_id,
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
    "Change",
    "Entry",
    "Store",
]

VERSION = 1


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.absolute()
        self.git = Git(folder, extra_env=NO_USER_CONFIG)
        self._listing = lru_cache(maxsize=8192)(self._read_tree)
        self._collected = stamp(str(folder / "packed-refs"))
        with io_errors(f"open {folder}"):
            if not folder.exists():
                create_store(folder)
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

    def compare(self, old: str, new: str) -> Comparison:
        return compare_trees(self.listing, old, new)

    def changes(self, old: str, new: str) -> list[Change]:
        """The files and links that differ."""
        return self.compare(old, new).files

    def write(self, tree: str, edits: Edits) -> str:
        """`tree` with each path set to bytes (keeping an executable bit), an entry, or nothing.

        An entry may be a whole folder, such as `EMPTY_FOLDER`. As in git, a folder goes when its
        last entry is removed.
        """
        with self.batch() as batch:
            return batch.write(tree, edits)

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """Writes many objects at once. They can be read when the block ends."""
        import pygit2

        batch = Batch(self)
        try:
            with self.in_use():
                self._notice_collection()
                yield batch
                batch.flush()
        except (OSError, pygit2.GitError) as error:
            raise io_error(f"write to {self.folder}", error) from None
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
        with io_errors(f"write to {self.folder}"):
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
