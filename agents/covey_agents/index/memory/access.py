"""All that is remembered about a repository."""

import asyncio
import re

from covey_agents.index.memory.conventions import Conventions
from covey_agents.index.memory.records import Memories, Memory
from covey_agents.workspace.trees import Trees
from covey_bus.context import Context
from covey_protocol.policy import may_read

_PATH = re.compile(r"[\w./-]*[./][\w./-]*\w")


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


def may_recall(ctx: Context, memory: Memory) -> bool:
    """A convention or a lesson can quote a file that the model may no longer read."""
    policy = ctx.scope.policy
    if memory.kind == "convention":
        return may_read(policy, memory.origin)
    if memory.kind == "note":
        return True
    is_withheld = any(path in memory.text for path in ctx.workspace.withheld)
    return not is_withheld and all(may_read(policy, path) for path in _PATH.findall(memory.text))
