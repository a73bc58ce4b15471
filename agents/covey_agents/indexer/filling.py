"""Embeds the cards that have no vector yet. All that it stores is kept, so any fill may be cut."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from covey_agents.index.vectors.cards import Card
from covey_agents.index.vectors.child import Child
from covey_agents.index.vectors.spaces import Sort, Space
from covey_agents.index.vectors.workbench import Workbench

DRAWN, BATCH = 256, 32
SPARE_SHARE = 0.2
"""Vectors of other branches and of old code may add this much before they are dropped."""


class Tally(Struct):
    embedded: int = 0
    reused: int = 0
    complete: bool = False


class Fill:
    def __init__(
        self,
        keeper: Child[Workbench],
        worker: Child[Workbench],
        spaces: Mapping[Sort, Space],
        limit: int | None = None,
        report: Callable[[int, int], None] | None = None,
    ) -> None:
        """`keeper` has the collections open, and `worker` does the slow part."""
        self._keeper, self._worker, self._spaces = keeper, worker, spaces
        self._limit, self._report = limit, report
        self._live: dict[Sort, set[int]] = defaultdict(set)
        self.tally, self._total = Tally(), 0

    async def tree(self, tree: str, since: str | None, summaries: Mapping[str, str]) -> Tally:
        await self._worker.call(Workbench.deal, tree, since, summaries)
        if self._report:
            self._total = await self._worker.call(Workbench.count)
        while cards := await self._worker.call(Workbench.draw, DRAWN):
            if not await self._add(cards):
                return self.tally
        for sort in ("code", "prose") if since is None else ():
            await self._prune(sort, SPARE_SHARE)
        self.tally.complete = True
        return self.tally

    async def memories(self, cards: Sequence[Card]) -> None:
        await self._add(cards)
        await self._prune("memories", 0)

    async def _add(self, cards: Sequence[Card]) -> bool:
        """False if the limit was reached first."""
        for sort in dict.fromkeys(card.sort for card in cards):
            space, own = self._spaces[sort], [card for card in cards if card.sort == sort]
            self._live[sort].update(card.id for card in own)
            lacking = await self._keeper.call(Workbench.lacking, space, own)
            self.tally.reused += len(own) - len(lacking)
            room = len(lacking) if self._limit is None else self._limit - self.tally.embedded
            for start in range(0, min(room, len(lacking)), BATCH):
                await self._embed(space, lacking[start : min(room, start + BATCH)])
            if room < len(lacking):
                return False
        return True

    async def _embed(self, space: Space, cards: Sequence[Card]) -> None:
        texts = [card.text for card in cards]
        vectors = await self._worker.call(Workbench.encode, space.model, texts)
        await self._keeper.call(Workbench.keep, space, cards, vectors)
        self.tally.embedded += len(cards)
        if self._report:
            self._report(self.tally.embedded + self.tally.reused, self._total)

    async def _prune(self, sort: Sort, share: float) -> None:
        live = self._live[sort]
        await self._keeper.call(Workbench.prune, self._spaces[sort], live, int(share * len(live)))
