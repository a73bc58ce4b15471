"""The search agent: reads the index and outside sources."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from covey_agents.config.settings import Settings
from covey_agents.index.access import Indexes
from covey_agents.index.ranking.query import Query, parse
from covey_agents.search import graph, grep, hits, memory
from covey_agents.search.filters import Filter, allowed_files, path_rules
from covey_agents.search.locate import answer
from covey_agents.search.nearby import Nearby
from covey_agents.search.reranking import Reranker
from covey_agents.search.sources import capabilities as outside
from covey_agents.search.sources.datasets import Datasets, Passage, Source
from covey_agents.workspace.guard import guard_paths
from covey_agents.workspace.paths import resolve
from covey_agents.workspace.store import Store
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.answers import Answer
from covey_protocol.errors import Code, CoveyError
from covey_protocol.policy import may_read

MOST_HITS = 1000
_FIRST_INDEX_SECONDS = 3600
_NO_MODEL = "No model is configured, so this comes from search alone; `covey init` sets one up.\n\n"


def build(settings: Settings) -> Agent:
    agent = Agent("search")
    indexes = Indexes(settings.home)
    agent.on_idle(indexes.release)
    agent.on_idle(allowed_files.cache_clear)
    guard_paths(agent, indexes.trees)
    grep.register(agent, indexes.trees)
    graphs = graph.register(agent, indexes.trees)
    nearby, rerank = Nearby(settings.knowledge), Reranker(settings)
    memory.register(agent, indexes.trees, nearby)
    outside.register(agent, settings.sources)
    datasets = Datasets(settings.sources.ragflow)

    @agent.capability(effect="read", timeout=_FIRST_INDEX_SECONDS)
    async def search(
        ctx: Context,
        query: str,
        limit: Annotated[int, Field(ge=1, le=MOST_HITS)] = 10,
        per_file: Annotated[int, Field(ge=1)] | None = None,
        source: Source | None = None,
        path: str | None = None,
        language: str | None = None,
    ) -> Sequence[hits.Hit | Passage]:
        """Ranked search of code, docs and commits. Give a phrase, a name or a whole bug report."""
        parsed = _parsed(query)
        if source == "ragflow":
            return await datasets.alone(ctx, query, limit, per_file)
        index = await indexes.open(ctx)
        bonuses = await nearby.bonuses(ctx, index, query)
        nearby.announce_notes(ctx)
        inner = _in_tree(ctx, indexes.store, path) if path else ""
        wanted = Filter(path_rules(ctx.scope.policy), source, inner, language)
        ranked = hits.find(index, hits.Request(query, limit, per_file, wanted), parsed, bonuses)
        ranked = await rerank(ctx, index, query, ranked)
        found = hits.describe(index, parsed, ranked, ctx.scope.policy)
        if source or path or language:
            return found
        return await datasets.among(ctx, found, query, limit, per_file)

    @agent.capability(effect="read", tool=False, timeout=_FIRST_INDEX_SECONDS)
    async def locate(ctx: Context, question: str) -> Answer:
        """Answer with the best-matching definitions and docs, without a model."""
        parsed = _parsed(question)
        index = await indexes.open(ctx)
        readable = allowed_files(index, Filter(path_rules(ctx.scope.policy)))
        bonuses = await nearby.bonuses(ctx, index, question)

        def callers(path: str, name: str, limit: int) -> list[tuple[str, int, str]]:
            calls = graphs.callers(index.tree, path, name, limit, index.mentioning)
            return [call for call in calls if may_read(ctx.scope.policy, call[0])]

        found = await asyncio.to_thread(answer, index, parsed, readable, bonuses, callers)
        opening = _NO_MODEL if ctx.direct and ctx.scope.model is None else ""
        notes = [*found.notes, *nearby.take_notes(ctx)]
        return Answer(opening + found.answer, found.citations, notes)

    return agent


def _in_tree(ctx: Context, store: Store, path: str) -> str:
    """An absolute path may start from the file system's root, or from the repository's."""
    root = ctx.workspace.root
    return resolve(store, ctx.tree, root, f"{path}/".removeprefix(f"{root}/").lstrip("/"))


def _parsed(query: str) -> Query:
    if not query.strip():
        raise CoveyError(Code.INVALID_ARGUMENTS, "the query is empty")
    return parse(query)
