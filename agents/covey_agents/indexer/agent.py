"""The indexer: writes the index that the search agents read."""

import asyncio
from collections import defaultdict
from typing import Any

from covey_agents.config.settings import Settings
from covey_agents.index import shipping
from covey_agents.index.access import Indexes
from covey_agents.index.admission import Verdict
from covey_agents.index.shelf import collect
from covey_agents.index.view import TreeIndex
from covey_agents.indexer import memory, summaries, vectors
from covey_agents.indexer.build import Builder
from covey_bus.agent import Agent
from covey_bus.context import Context


def build(settings: Settings) -> Agent:
    agent = Agent("indexer")
    indexes = Indexes(settings.home)
    builder = Builder(settings.home, indexes.store)
    memory.register(agent, settings, indexes.trees)
    embeddings = vectors.register(agent, settings, indexes.trees)
    summaries.register(agent, indexes.trees)
    # Trees of one repository share most files: the second build should find the first one's.
    turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    latest: dict[tuple[str, str], str] = {}

    async def provide(ctx: Context, tree: str, what: str) -> int:
        def show(done: int, total: int) -> None:
            ctx.progress(f"Indexing {what}", done=done, total=total)

        await indexes.trees.fetch(ctx.bus, tree)
        await shipping.fetch(ctx.bus, builder.shelf, tree)
        read = await builder.build(tree, show, latest.get((ctx.workspace.repo, what)))
        latest[ctx.workspace.repo, what] = tree
        await shipping.share(ctx.bus, builder.shelf, tree)
        return read

    @agent.capability(effect="read", tool=False, timeout=3600)
    async def index(ctx: Context, report: bool = True) -> dict[str, Any]:
        """Bring the search index up to date, and report what it holds and what was skipped."""
        async with turns[ctx.workspace.repo]:
            if ctx.workspace.base:  # Another indexer may have done most of the work.
                await shipping.fetch(ctx.bus, builder.shelf, ctx.workspace.base)
            read = await provide(ctx, ctx.tree, "files")
            if ctx.workspace.history:
                await provide(ctx, ctx.workspace.history, "commits")
        if report:
            await embeddings.keep_filling(ctx)
        return {"read": read} | (_contents(await indexes.open(ctx)) if report else {})

    @agent.on_idle
    async def tidy() -> None:
        indexes.release()
        await asyncio.to_thread(collect, settings.home)

    return agent


def _contents(index: TreeIndex) -> dict[str, Any]:
    verdicts = index.verdicts()
    skipped = sorted(each for each in verdicts.items() if each[0] > Verdict.CAPPED)
    return {
        "files": verdicts[Verdict.INDEXED] + verdicts[Verdict.CAPPED],
        "chunks": index.chunk_count,
        "commits": int(index.live.sum()) - verdicts.total(),
        "capped": verdicts[Verdict.CAPPED],
        "skipped": {verdict.name.lower(): count for verdict, count in skipped},
    }
