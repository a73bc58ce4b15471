"""Puts a goal's approvals to a person, while the front end goes on following the goal."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from covey.discovery import Announce
from covey.goal import Goal
from covey_protocol.errors import CoveyError
from covey_protocol.facts import Decision, Question
from covey_protocol.state import GoalState

Ask = Callable[[Question, str | None], Awaitable[Decision | None]]
"""Takes the question and, for a write, its diff. None leaves the question open."""


class Attendant:
    """One question at a time. It is withdrawn if another client answers first."""

    def __init__(self, goal: Goal, ask: Ask, announce: Announce) -> None:
        self._goal, self._ask, self._announce = goal, ask, announce
        self._asking: tuple[Question, asyncio.Task[None]] | None = None

    @property
    def is_asking(self) -> bool:
        return self._asking is not None

    def update(self, state: GoalState) -> None:
        waiting = state.open_questions()
        if self._asking and self._asking[0] not in waiting:
            self.close()
        if waiting and self._asking is None:
            self._asking = waiting[0], asyncio.create_task(self._put(waiting[0]))

    def close(self) -> None:
        if self._asking:
            self._asking[1].cancel()
            self._asking = None

    async def _put(self, question: Question) -> None:
        preview = None
        # Without a diff, the arguments say it all.
        with suppress(CoveyError):
            preview = await self._goal.preview(question)
        try:
            if decision := await self._ask(question, preview):
                await self._goal.decide(decision)
        except CoveyError as error:
            self._announce(f"note: {error}")
