"""Reading memories."""

import asyncio
from typing import Annotated

from msgspec import structs
from pydantic import Field

from covey_agents.index.memory.access import Remembered, may_recall
from covey_agents.index.memory.records import Memory
from covey_agents.index.memory.relevance import relevant, standing
from covey_agents.search.nearby import Nearby
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_bus.context import Context


def register(agent: Agent, trees: Trees, nearby: Nearby) -> None:
    remembered = Remembered(trees)

    async def bearing_on(ctx: Context, query: str, memories: list[Memory]) -> list[Memory]:
        if not memories or not query.strip():
            return []
        found = await asyncio.to_thread(relevant, query, memories, {})
        # Outside a goal, an empty answer is worth less than a late one.
        wait = not found and not ctx.scope.goal_text
        nearest = await nearby.about(ctx, query, ["memories"], wait)
        nearby.announce_notes(ctx)
        if hits := nearest.hits.get("memories"):
            similarities = {payload["id"]: score for payload, score in hits}
            return await asyncio.to_thread(relevant, query, memories, similarities)
        return found

    @agent.capability(effect="read")
    async def recall(
        ctx: Context, query: str, limit: Annotated[int, Field(ge=1)] = 8
    ) -> list[Memory]:
        """Notes, lessons and conventions of this repository. Unless from `user`, only hints."""
        memories = [each for each in await remembered.all(ctx) if may_recall(ctx, each)]
        found = await bearing_on(ctx, query, memories)
        if ctx.scope.goal_text:
            rules = standing(memories, changes_code=not ctx.scope.policy.read_only)
            found = list(dict.fromkeys([*found[: -(-limit // 2)], *rules[: limit // 2], *found]))
        return [structs.replace(memory, created=None) for memory in found[:limit]]

    @agent.capability(effect="read", tool=False)
    async def list_memories(ctx: Context, query: str = "") -> list[Memory]:
        """Every memory of this repository, or every one that bears on a query."""
        memories = await remembered.all(ctx)
        return await bearing_on(ctx, query, memories) if query.strip() else memories
