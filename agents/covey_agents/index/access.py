"""How any agent gets the index of its call's tree."""

from functools import lru_cache
from pathlib import Path
from threading import Lock

from cachetools import LRUCache, cached

from covey_agents.index import shipping
from covey_agents.index.admission import as_indexed
from covey_agents.index.segment import Segment
from covey_agents.index.shelf import Shelf
from covey_agents.index.view import Part, TreeIndex
from covey_agents.workspace.objects import check_id
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError

_OPEN_INDEXES = 8
_CACHED_BLOB_BYTES = 16 << 20


class Indexes:
    """Its caches are bounded, and keyed by ids of things that never change."""

    def __init__(self, home: Path) -> None:
        self.store, self.shelf = Store.at(home), Shelf(home)
        self.trees = Trees(self.store)
        self._open: LRUCache[tuple[str, str | None], TreeIndex] = LRUCache(_OPEN_INDEXES)
        self._blobs: LRUCache[str, bytes] = LRUCache(_CACHED_BLOB_BYTES, lambda b: len(b) + 200)
        self._blob = cached(self._blobs, key=str, lock=Lock())(self._read)
        self._segment = lru_cache(4 * _OPEN_INDEXES)(self._map)

    async def open(self, ctx: Context) -> TreeIndex:
        """From memory, the disk or the bus; failing those, from the indexer."""
        tree, history = ctx.tree, ctx.workspace.history
        if index := self._open.get((tree, history)):
            return index
        for built in (False, True):
            if built:
                await ctx.request("index", report=False)
            for each in filter(None, (tree, history)):
                await self.trees.fetch(ctx.bus, check_id(each))
                await shipping.fetch(ctx.bus, self.shelf, each)
            if index := self.load(tree, history):
                self._open[tree, history] = index
                return index
        raise CoveyError(Code.NOT_FOUND, f"the indexer left no index of tree {tree} to read")

    def load(self, tree: str, history: str | None = None) -> TreeIndex | None:
        parts = []
        for each, commits in [(tree, False), (history, True)]:
            if each is None:
                continue
            if (manifest := self.shelf.manifest(each)) is None:
                return None
            parts += [Part(self._segment(s.segment), s.dropped, commits) for s in manifest.slices]
        return TreeIndex(tree, parts, self._blob)

    def release(self) -> None:
        self._open.clear()
        self._blobs.clear()
        self._segment.cache_clear()
        self.store.forget()

    def _read(self, blob: str) -> bytes:
        return as_indexed(self.store.blob(blob))

    def _map(self, name: str) -> Segment:
        return Segment.map(self.shelf.folder / name)
