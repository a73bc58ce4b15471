"""Build a tree's index, reading only the files that no segment has yet."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from covey_agents.index.analysis import Vocabulary, analyse
from covey_agents.index.segment import Selection, label, merge, unlabel
from covey_agents.index.shelf import Manifest, Shelf, Slice
from covey_agents.indexer.pool import analyse_in_workers
from covey_agents.indexer.reuse import reusable, worth_keeping
from covey_agents.indexer.worker import sources
from covey_agents.workspace.disk import io_errors
from covey_agents.workspace.objects import LINK
from covey_agents.workspace.store import Store
from covey_protocol.errors import Code, CoveyError

# Less than this is indexed before a worker could start.
_INLINE_FILES, _INLINE_BYTES = 2000, 1 << 20

OnProgress = Callable[[int, int], None]


class Builder:
    def __init__(self, home: Path, store: Store) -> None:
        self.home, self.store, self.shelf = home, store, Shelf(home)

    async def build(
        self, tree: str, on_progress: OnProgress = lambda done, total: None, like: str | None = None
    ) -> int:
        """Puts the tree's index on the shelf, and returns how many files had to be read.

        `like` is a tree that probably has most of the same files.
        """
        with io_errors("write the index"):
            if self.shelf.manifest(tree):
                return 0
            selections, missing = await asyncio.to_thread(self._reuse, tree, like)
            if await asyncio.to_thread(self._is_little, missing):
                selections |= await asyncio.to_thread(self._analyse_here, missing)
            else:
                selections |= await self._analyse_in_workers(missing, on_progress)
            await asyncio.to_thread(self._finish, tree, selections)
            return len(missing)

    def _reuse(self, tree: str, like: str | None) -> tuple[dict[str, Selection], list[str]]:
        entries = self.store.files(tree).items()
        labels = {label(entry.id, path) for path, entry in entries if entry.mode != LINK}
        similar = self.shelf.manifest(like) if like else None
        likely = [each.segment for each in similar.slices] if similar else []
        names = dict.fromkeys(likely + self.shelf.recent_segments())
        segments = ((name, found) for name in names if (found := self.shelf.segment(name)))
        selections, missing = reusable(labels, segments)
        return selections, sorted(missing, key=lambda each: unlabel(each)[1])

    def _is_little(self, labels: list[str]) -> bool:
        sizes = (self.store.size(unlabel(each)[0]) for each in labels)
        return len(labels) <= _INLINE_FILES and sum(sizes) <= _INLINE_BYTES

    def _analyse_here(self, labels: list[str]) -> dict[str, Selection]:
        if not labels:
            return {}
        return {"fresh": Selection.whole(analyse(sources(self.store, labels), Vocabulary()))}

    async def _analyse_in_workers(
        self, labels: list[str], on_progress: OnProgress
    ) -> dict[str, Selection]:
        selections = {}
        done = 0

        def on_batch(name: str) -> None:
            nonlocal done
            # Mapped at once: another indexer may use the batch, and then remove it.
            if (batch := self.shelf.segment(name)) is None:
                raise CoveyError(Code.IO_ERROR, "the index was removed while it was being built")
            selections[name] = Selection.whole(batch)
            done += len(batch.files)
            on_progress(done, len(labels))

        on_progress(0, len(labels))
        await analyse_in_workers(self.home, labels, on_batch)
        return selections

    def _finish(self, tree: str, selections: dict[str, Selection]) -> None:
        kept = worth_keeping(selections)
        slices = [Slice(name, selections[name].left_out()) for name in kept]
        if rest := [selection for name, selection in selections.items() if name not in kept]:
            slices.append(Slice(self.shelf.put_segment(merge(rest)), []))
        self.shelf.put_manifest(tree, Manifest(slices))
        for name, selection in selections.items():
            if not selection.segment.finished:
                (self.shelf.folder / name).unlink(missing_ok=True)
