"""Goals that each follow the one before, so that their changes add up to one patch."""

from typing import Any

from covey.discovery import Announce
from covey.goal import Goal
from covey.lasting.client import LastingClient
from covey_agents.workspace.hunks import Selection
from covey_protocol.errors import Code, CoveyError


class Conversation:
    """It holds goals by their ids, since it may outlive a client."""

    def __init__(self, clients: LastingClient, first: str | None = None) -> None:
        self._clients = clients
        self._goals = [first] if first else []
        self._last_applied: str | None = None

    async def submit(self, text: str, announce: Announce, **options: Any) -> Goal:
        """Unapplied work comes along, unless the user has undone it or has edited against it."""
        if self._last_applied and not await self._is_applied(self._last_applied):
            await self._go_back_before(self._last_applied)
        client = await self._clients.get()
        last = self._goals[-1] if self._goals else None
        try:
            goal = await client.submit(text, follows=last, attended=True, **options)
        except CoveyError as error:
            if error.code != Code.CONFLICT or not await self.unapplied():
                raise
            announce(f"Your edits conflict with the patch of goal {last}: it is left out.")
            await self.discard()
            return await self.submit(text, announce, **options)
        self._goals.append(goal.id)
        return goal

    async def unapplied(self) -> Goal | None:
        """The last goal, if it has a patch that is not applied."""
        if not self._goals:
            return None
        goal = await self._goal(self._goals[-1])
        outcome = await goal.status()
        return goal if outcome.patch and not outcome.applied else None

    async def apply(self, goal: Goal, selection: Selection | None = None) -> list[str]:
        paths = await goal.apply(selection)
        self._last_applied = goal.id
        return paths

    async def undo(self) -> list[str]:
        """Takes back the last patch that was applied. Later goals will not bring it back."""
        for goal_id in reversed(self._goals):
            if await self._is_applied(goal_id):
                paths = await (await self._goal(goal_id)).undo()
                await self._go_back_before(goal_id)
                return paths
        raise CoveyError(Code.INVALID_INPUT, "nothing has been applied in this conversation")

    async def discard(self) -> None:
        """Goes back to the last goal that left no unapplied work."""
        while await self.unapplied():
            self._goals.pop()

    async def _go_back_before(self, goal_id: str) -> None:
        del self._goals[self._goals.index(goal_id) :]
        self._last_applied = None
        await self.discard()

    async def _is_applied(self, goal_id: str) -> bool:
        return (await (await self._goal(goal_id)).status()).applied

    async def _goal(self, goal_id: str) -> Goal:
        return await (await self._clients.get()).goal(goal_id)
