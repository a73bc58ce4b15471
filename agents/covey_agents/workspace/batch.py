"""Makes new trees out of old ones, and writes their objects to the store."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from covey_agents.workspace.objects import (
    BLOB,
    EMPTY_FOLDER,
    EMPTY_TREE,
    EXECUTABLE,
    FILE,
    FOLDER,
    MAX_DEPTH,
    TREE,
    Entry,
    check_name,
    file_and_folder,
    format_tree,
    hash_object,
)
from covey_agents.workspace.pack import PackWriter, write_loose
from covey_protocol.errors import Code, CoveyError

if TYPE_CHECKING:
    from covey_agents.workspace.store import Store

MAX_LOOSE_OBJECTS, MAX_LOOSE_BYTES = 200, 8 << 20
# Looking for an object that is absent costs more than writing it, and a second copy does no harm.
ASSUME_NEW_AFTER = 500

Edits = Mapping[str, bytes | Entry | None]


class Batch:
    """A few objects are written loose, and many as one pack."""

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._seen: set[str] = set()
        self._pending: list[tuple[str, int, bytes]] = []
        self._pending_bytes = self._new_in_a_row = 0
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
        for object_id, kind, data in self._pending:
            write_loose(self._store.folder / "objects", object_id, kind, data)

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
            file, folder = file_and_folder(entries.get(name))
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
        is_many = len(self._pending) > MAX_LOOSE_OBJECTS or self._pending_bytes > MAX_LOOSE_BYTES
        if self._pack or is_many:
            self._spill()
        return object_id

    def _spill(self) -> None:
        known = self._store.repository.odb.exists
        for object_id, kind, data in self._pending:
            if self._new_in_a_row < ASSUME_NEW_AFTER and known(object_id):
                self._new_in_a_row = 0
            else:
                self._new_in_a_row += 1
                self._pack = self._pack or PackWriter(self._store.folder / "objects" / "pack")
                self._pack.add(object_id, kind, data)
        self._pending.clear()
        self._pending_bytes = 0
