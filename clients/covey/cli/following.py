"""Stays with a goal until it ends, and answers its approvals if someone is at the terminal."""

import asyncio
from contextlib import nullcontext, suppress

from covey.cli.approvals import ask_on_terminal
from covey.cli.common import is_interactive, say
from covey.cli.interrupts import on_interrupt
from covey.cli.progress import View, view_for_stderr
from covey.goal import Goal
from covey_protocol.errors import CoveyError
from covey_protocol.events import Event
from covey_protocol.facts import Question
from covey_protocol.outcome import Outcome
from covey_protocol.state import GoalState


async def follow(goal: Goal, owned: bool) -> Outcome:
    """Ctrl-C cancels a goal that this command `owned`. Any other goal is only left."""
    view = view_for_stderr()
    prompter = _Prompter(goal, view) if is_interactive() else None
    cancelling: list[asyncio.Task[None]] = []

    def cancel() -> None:
        view.close()
        say("Cancelling.")
        cancelling.append(asyncio.create_task(goal.cancel()))

    try:
        with on_interrupt(cancel) if owned else nullcontext():
            async for state, event in goal.follow():
                if prompter is None or not prompter.takes(state, event):
                    view.update(state, event)
    finally:
        view.close()
        if prompter:
            prompter.close()
    return await goal.result()


class _Prompter:
    """One question at a time. It is dropped if another client answers first."""

    def __init__(self, goal: Goal, view: View) -> None:
        self._goal, self._view = goal, view
        self._asking: tuple[Question, asyncio.Task[None]] | None = None

    def takes(self, state: GoalState, _: Event) -> bool:
        """Whether a prompt has the terminal."""
        waiting = state.open_questions()
        if self._asking and self._asking[0] not in waiting:
            self.close()
        if waiting and self._asking is None:
            self._asking = waiting[0], asyncio.create_task(self._ask(waiting[0]))
        return self._asking is not None

    def close(self) -> None:
        if self._asking:
            self._asking[1].cancel()
            self._asking = None

    async def _ask(self, question: Question) -> None:
        self._view.close()
        with suppress(CoveyError):
            preview = await self._goal.preview(question)
            await self._goal.decide(await ask_on_terminal(question, preview))
