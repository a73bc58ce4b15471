"""All that is remembered about a repository."""

import asyncio

from covey_agents.index.memory.conventions import Conventions
from covey_agents.index.memory.records import Memories, Memory
from covey_agents.workspace.trees import Trees
from covey_bus.context import Context


class Remembered:
    def __init__(self, trees: Trees) -> None:
        self._trees, self._conventions = trees, Conventions(trees.store)

    async def all(self, ctx: Context) -> list[Memory]:
        """Notes and lessons, the newest first, and then conventions."""
        workspace = ctx.workspace
        kept = await Memories(ctx.bus, workspace).read()
        for tree in filter(None, (ctx.tree, workspace.history)):
            await self._trees.fetch(ctx.bus, tree)
        conventions = await asyncio.to_thread(self._conventions.of, ctx.tree, workspace.history)
        return kept.memories + [each for each in conventions if each.id not in kept.forgotten]
