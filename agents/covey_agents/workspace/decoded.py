"""A tree whose text is all plain UTF-8, as `read_file` shows it, for a search that reads bytes."""

import threading

from covey_agents.workspace.store import EMPTY_TREE, Entry, Store
from covey_agents.workspace.text import as_text, is_binary


class DecodedTrees:
    """Remembers each repository's latest, so that only the files that changed are read."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._latest: dict[str, tuple[str, str]] = {}

    def of(self, repo: str, tree: str) -> str:
        store = self._store
        with self._lock, store.in_use():
            source, decoded = self._latest.get(repo, (EMPTY_TREE, EMPTY_TREE))
            if not (store.renew(source) and store.renew(decoded)):
                source = decoded = EMPTY_TREE
            changes = store.changes(source, tree)
            with store.batch() as batch:
                edits: dict[str, Entry | None] = {}
                for path, _, new in changes:
                    if new and (text := _recoded(store.blob(new.id))) is not None:
                        new = Entry(batch.blob(text), new.mode)
                    edits[path] = new
                decoded = batch.write(decoded, edits)
            store.lease(tree, parent=source)
            store.lease(decoded)
            self._latest[repo] = tree, decoded
            return decoded


def _recoded(data: bytes) -> bytes | None:
    """Nothing if the file can stay as it is."""
    if is_binary(data):
        return None
    text = as_text(data).encode()
    return None if text == data else text
