"""The code graph's capabilities."""

import asyncio
from functools import partial
from typing import Annotated

from pydantic import Field

from covey_agents.index.graph.ask.impact import impact
from covey_agents.index.graph.ask.questions import Answer, Query, answer
from covey_agents.index.graph.cache import Graphs
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.symbols import tidy_path
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.wording import shown
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.policy import may_read


def register(agent: Agent, trees: Trees) -> Graphs:
    graphs = Graphs(trees.store)
    agent.on_idle(graphs.release)

    async def graph_of(ctx: Context) -> Resolver:
        await trees.fetch(ctx.bus, ctx.tree)
        policy = ctx.scope.policy
        readable = partial(may_read, policy) if any(rule.path for rule in policy.rules) else None
        return await asyncio.to_thread(graphs.open, ctx.tree, readable=readable)

    @agent.capability(effect="read")
    async def code_graph(
        ctx: Context,
        query: Query,
        symbol: str = "",
        path: str | None = None,
        limit: Annotated[int, Field(ge=1)] | None = None,
    ) -> Answer:
        """How code connects. symbol: name, Class.method or a path; path picks a definition."""
        return await asyncio.to_thread(answer, await graph_of(ctx), query, symbol, path, limit)

    @agent.capability(effect="read", tool=False)
    async def affected_tests(ctx: Context, paths: list[str]) -> list[str]:
        """The test files that changes to these paths may affect, likeliest first."""
        found = await asyncio.to_thread(impact, await graph_of(ctx), (), map(tidy_path, paths))
        return list(map(shown, found.tests))

    return graphs
