"""The owner of a repository's vectors: it answers queries, and fills while it is being used."""

import asyncio
import os
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field

from covey_agents.config.settings import Settings
from covey_agents.index.memory.access import Remembered
from covey_agents.index.vectors.cards import Card
from covey_agents.index.vectors.child import Child
from covey_agents.index.vectors.owner import Nearest, ask_owner, owner_of
from covey_agents.index.vectors.signal import LEAST_SIMILARITY, NEIGHBOURS
from covey_agents.index.vectors.spaces import Sort, Space, spaces_of
from covey_agents.index.vectors.summaries import Summaries
from covey_agents.index.vectors.workbench import Workbench
from covey_agents.indexer.chores import Chores
from covey_agents.indexer.filling import Fill, Tally
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError

HEAD_START_SECONDS = 0.5
"""For the answer that set the work off."""
BURST_INTERVAL, RECHECK_INTERVAL = 300, 3600


def register(agent: Agent, settings: Settings, trees: Trees) -> "Vectors":
    vectors = Vectors(settings, trees)

    @agent.capability(effect="read", tool=False)
    async def similar(
        ctx: Context,
        query: Annotated[str, Field(max_length=2000)],
        sorts: list[Sort],
        wait: bool = False,
    ) -> Nearest:
        """The nearest vectors. Unless told to wait, a cold model gives none, and is warmed."""
        if (await owner_of(ctx)) != ctx.agent_id:
            return Nearest()
        return await vectors.nearest(ctx, query, sorts, wait)

    @agent.capability(effect="read", lane="execute", tool=False)
    async def embed(ctx: Context, limit: Annotated[int, Field(ge=0)] | None = None) -> Tally:
        """Embeds now what has no vector yet, the most useful first."""
        # A directory that is a moment old may name an owner that has left, or lack a new one.
        await ctx.bus.registry.directory(max_age=0)
        if (await owner_of(ctx)) != ctx.agent_id:
            return Tally(**await ask_owner(ctx, "embed", limit=limit))
        return await vectors.fill_now(ctx, limit)

    return vectors


@dataclass
class _Progress:
    """How far the background has got with one repository and model."""

    tree: str | None = None
    next_burst: float = 0


class Vectors:
    def __init__(self, settings: Settings, trees: Trees) -> None:
        self._settings, self._trees, self._remembered = settings, trees, Remembered(trees)
        self._keeper = Child(partial(Workbench, settings))
        self._chores: dict[str | None, Chores] = defaultdict(Chores)
        self._progress: dict[Space, _Progress] = defaultdict(_Progress)
        self._one_burst = asyncio.Lock()
        self._filling_now: dict[Space, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def nearest(self, ctx: Context, query: str, sorts: list[Sort], wait: bool) -> Nearest:
        spaces, chores = self._spaces(ctx), self._chores[self._model(ctx)]
        hits = {}
        for sort in sorts if spaces else ():
            space = spaces[sort]
            if sort == "code":
                self._fill_if_due(ctx, space)
            if sort == "memories" or space not in self._keeper.loaded:
                chores.start(space, partial(self._warm, ctx, sort, wait))
            if wait:
                await chores.wait_for(space)
            if self._keeper.loaded.get(space) and not chores.paused:
                try:
                    hits[sort] = await asyncio.shield(
                        self._keeper.call(
                            Workbench.nearest, space, query, NEIGHBOURS, LEAST_SIMILARITY
                        )
                    )
                except CoveyError as error:
                    chores.failed(error)
        return Nearest(hits, chores.take_notice())

    async def keep_filling(self, ctx: Context) -> None:
        if (spaces := self._spaces(ctx)) and await owner_of(ctx) == ctx.agent_id:
            self._fill_if_due(ctx, spaces["code"])
            if notice := self._chores[self._model(ctx)].take_notice():
                ctx.progress(f"note: {notice}")

    async def fill_now(self, ctx: Context, limit: int | None) -> Tally:
        def report(done: int, total: int) -> None:
            ctx.progress("Embedding", done=done, total=total)

        if self._model(ctx) is None:
            raise CoveyError(Code.INVALID_INPUT, "vectors are off: see COVEY_EMBEDDINGS")
        space, chores = self._spaces(ctx)["code"], self._chores[self._model(ctx)]
        worker = Child(partial(Workbench, self._settings, os.cpu_count() or 1))
        async with self._filling_now[space]:
            await chores.stop(("fill", space))
            try:
                fill = Fill(self._keeper, worker, self._spaces(ctx), limit, report)
                tally = await self._fill(ctx, fill, since=None)
            except CoveyError as error:
                chores.failed(error, told=True)
                raise
            finally:
                worker.close()
        chores.recovered()
        return tally

    def _fill_if_due(self, ctx: Context, space: Space) -> None:
        progress = self._progress[space]
        wanted = self._settings.knowledge.background_texts and not self._filling_now[space].locked()
        behind = progress.tree != _snapshot(ctx) or time.monotonic() > progress.next_burst
        if wanted and behind:
            self._chores[self._model(ctx)].start(("fill", space), partial(self._fill_unasked, ctx))

    async def _fill_unasked(self, ctx: Context) -> None:
        """The files that were edited since the last time; then, now and then, more of the rest."""
        spaces, limit = self._spaces(ctx), self._settings.knowledge.background_texts
        progress = self._progress[spaces["code"]]
        await asyncio.sleep(HEAD_START_SECONDS)
        worker = Child(partial(Workbench, self._settings), idle_priority=True)
        try:
            async with self._one_burst:
                if progress.tree and self._trees.store.has(progress.tree):
                    edits = Fill(self._keeper, worker, spaces, limit)
                    limit -= (await self._fill(ctx, edits, progress.tree)).embedded
                if time.monotonic() > progress.next_burst:
                    await self._fill(ctx, Fill(self._keeper, worker, spaces, limit), since=None)
                progress.tree = _snapshot(ctx)
        finally:
            worker.close()

    async def _fill(self, ctx: Context, fill: Fill, since: str | None) -> Tally:
        tree, spaces = _snapshot(ctx), self._spaces(ctx)
        await self._trees.fetch(ctx.bus, tree)
        tally = await fill.tree(tree, since, await Summaries(ctx.bus, ctx.workspace.repo).read())
        # A collection that was empty when it was warmed may now have vectors.
        self._keeper.loaded = {space: True for space, full in self._keeper.loaded.items() if full}
        progress = self._progress[spaces["code"]]
        progress.tree = tree
        if since is None:
            pause = RECHECK_INTERVAL if tally.complete else BURST_INTERVAL
            progress.next_burst = time.monotonic() + pause
        elif not tally.complete:
            progress.next_burst = min(progress.next_burst, time.monotonic() + BURST_INTERVAL)
        return tally

    async def _warm(self, ctx: Context, sort: Sort, awaited: bool) -> None:
        spaces = self._spaces(ctx)
        await asyncio.sleep(0 if awaited else HEAD_START_SECONDS)
        if sort == "memories":
            # They are few, so the model that answers queries embeds them too.
            memories = await self._remembered.all(ctx)
            cards = [Card(sort, m.text, {"id": m.id, "kind": m.kind}) for m in memories]
            limit = self._settings.knowledge.background_texts
            await Fill(self._keeper, self._keeper, spaces, limit).memories(cards)
        self._keeper.loaded[spaces[sort]] = await self._keeper.call(Workbench.warm, spaces[sort])

    def _spaces(self, ctx: Context) -> dict[Sort, Space]:
        model = self._model(ctx)
        return spaces_of(ctx.workspace.repo, model, self._settings.knowledge) if model else {}

    def _model(self, ctx: Context) -> str | None:
        """On a shared bus, a caller cannot have this machine fetch and run a model it names."""
        wanted, own = ctx.workspace.embeddings, self._settings.knowledge.embeddings
        if wanted and ctx.bus.shared:
            return None if own.lower() == "off" else own
        return wanted


def _snapshot(ctx: Context) -> str:
    """The user's files. A step's own edits come and go too fast to be worth embedding."""
    return ctx.workspace.base or ctx.tree
