"""Stays with a goal until it ends, and asks for its approvals if someone is at the terminal."""

import asyncio
from contextlib import closing, nullcontext

from covey.attendant import Attendant
from covey.cli.approvals import ask_on_terminal
from covey.cli.interrupts import on_interrupt
from covey.cli.output import is_interactive, say
from covey.cli.progress import view_for_stderr
from covey.goal import Goal
from covey_protocol.facts import Decision, Question
from covey_protocol.outcome import Outcome


async def follow(goal: Goal, owned: bool) -> Outcome:
    """Ctrl-C cancels a goal that this command `owned`. Any other goal is only left."""
    view, attended = view_for_stderr(), is_interactive()
    cancelling: list[asyncio.Task[None]] = []

    def cancel() -> None:
        view.close()
        say("\nCancelling.")
        cancelling.append(asyncio.create_task(goal.cancel()))

    async def ask(question: Question, preview: str | None) -> Decision:
        view.close()
        return await ask_on_terminal(question, preview)

    with (
        closing(view),
        closing(Attendant(goal, ask, say)) as attendant,
        on_interrupt(cancel) if owned else nullcontext(),
    ):
        async for state, event in goal.follow():
            if attended:
                attendant.update(state)
            if not attendant.is_asking:
                view.update(state, event)
    return await goal.result()
