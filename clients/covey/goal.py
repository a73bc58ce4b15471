"""A goal, with its patch."""

import asyncio

from msgspec import structs

from covey_agents.workspace.trees import Trees
from covey_bus.bus import Bus
from covey_bus.goal import GoalHandle
from covey_protocol.outcome import Outcome


class Goal(GoalHandle):
    def __init__(self, bus: Bus, goal: str, run: int, trees: Trees) -> None:
        super().__init__(bus, goal, run)
        self._trees = trees

    async def _complete(self, outcome: Outcome) -> Outcome:
        if not outcome.base or not outcome.tree or outcome.base == outcome.tree:
            return outcome
        for tree in (outcome.base, outcome.tree):
            await self._trees.fetch(self._bus, tree)
        patch = await asyncio.to_thread(self._trees.store.diff, outcome.base, outcome.tree)
        return structs.replace(outcome, patch=patch.decode())
