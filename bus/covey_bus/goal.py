"""A goal, from the side of whoever submitted it or looks at it later."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Literal

from covey_bus.bus import Bus
from covey_bus.direct import AGENT_WAIT_SECONDS, Approver
from covey_protocol import subjects
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.events import Event, event_of
from covey_protocol.facts import AnyMessage, Decision, End, Entry, Halt, Progress, Question
from covey_protocol.outcome import Approval, Outcome
from covey_protocol.report import approval_of, mark_unserved, outcome_of
from covey_protocol.state import GoalState, advance, fold

QUIET_SECONDS = 5.0


class GoalHandle:
    def __init__(self, bus: Bus, goal: str, run: int) -> None:
        self.id, self.run, self._bus = goal, run, bus
        self._end: End | None = None
        self._unattended_since: float | None = None

    async def log(self) -> list[Entry]:
        """Every fact of every run, in order."""
        return await self._bus.log.read(self.id)

    async def state(self) -> GoalState:
        state = fold(await self.log())
        if state is None:
            raise CoveyError(Code.UNKNOWN_GOAL, f"no goal has the id '{self.id}'")
        return state

    async def status(self) -> Outcome:
        """The goal as it stands, ended or not."""
        outcome = outcome_of(state := await self.state())
        if state.in_flight and state.end is None:
            mark_unserved(outcome, state, await self._bus.registry.directory())
        return await self._complete(outcome)

    async def result(self) -> Outcome:
        """Waits for the goal's end. A failure is in the outcome, not raised."""
        if self._end is None:
            self._end = await self._bus.log.end_of(self.id, self.run, self._expect_a_coordinator)
        return await self._complete(self._end.outcome)

    async def events(self, progress: bool = True) -> AsyncIterator[Event]:
        """Everything from the goal's start to its end, and live progress on the way."""
        async for _, event in self.follow(progress):
            yield event

    async def follow(self, progress: bool = True) -> AsyncIterator[tuple[GoalState, Event]]:
        """Like `events`, each with the state that it leads to."""
        inbox: asyncio.Queue[Entry | Progress | Literal["reread"]] = asyncio.Queue()

        async def on_progress(message: AnyMessage, _: str) -> None:
            if progress and isinstance(message, Progress):
                inbox.put_nowait(message)

        def reread() -> None:
            inbox.put_nowait("reread")

        state: GoalState | None = None
        seen: set[str] = set()
        reread()
        async with (
            self._bus.log.listen(subjects.facts_of(self.id), inbox.put_nowait, reread),
            self._bus.hear(subjects.progress(self.id), on_progress),
        ):
            while not (state and state.end and state.goal.run >= self.run):
                timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, reread)
                item = await inbox.get()
                timer.cancel()
                if isinstance(item, Progress):
                    if state:
                        yield state, event_of(item)
                    continue
                for entry in await self.log() if item == "reread" else [item]:
                    if (subject := subjects.of(self.id, entry.writer, entry.fact)) not in seen:
                        seen.add(subject)
                        state = advance(state, entry)
                        if state and state.goal.run >= self.run:
                            self._end = state.end
                            yield state, event_of(entry.fact)
                if item == "reread" and not self._end:
                    await self._expect_a_coordinator()

    async def cancel(self) -> None:
        """Stops the goal. What it has changed so far stays as its patch."""
        if (await self.state()).end is None:
            halt = Halt(run=self.run, error=Failure(Code.CANCELLED, "the goal was cancelled"))
            await self._bus.log.write(self.id, halt)

    async def question(self, approval: str | None = None) -> Question:
        """What the approval with this id asks, or the only one that waits."""
        waiting = {approval_of(q).id: q for q in (await self.state()).open_questions()}
        if approval is None and len(waiting) == 1:
            return next(iter(waiting.values()))
        if approval in waiting:
            return waiting[approval]
        if not waiting:
            raise CoveyError(Code.INVALID_INPUT, f"goal {self.id} is not waiting for an approval")
        raise CoveyError(Code.INVALID_INPUT, f"name one of these approvals: {', '.join(waiting)}")

    async def approve(self, approval: str | None = None) -> Approval:
        """Grants the approval with this id, or the only one that waits."""
        question = await self.question(approval)
        await self.decide(Decision(key=question.key, granted=True))
        return approval_of(question)

    async def deny(self, approval: str | None = None, reason: str = "") -> Approval:
        question = await self.question(approval)
        await self.decide(Decision(key=question.key, granted=False, reason=reason))
        return approval_of(question)

    async def decide(self, decision: Decision) -> None:
        # The server's own refusal would look like silence.
        if (role := self._bus.connection.address.role) not in (None, subjects.OPERATOR):
            raise CoveyError(
                Code.DENIED, f"{role} credentials cannot approve or deny: ask an operator"
            )
        first = await self._bus.log.settle(self.id, decision)
        if first.granted != decision.granted:
            was = "approved" if first.granted else "denied"
            raise CoveyError(Code.CONFLICT, f"this was already {was}")

    async def attend(self, approver: Approver) -> Outcome:
        """Like `result`, putting each approval to `approver` on the way."""
        async for _, event in self.follow(progress=False):
            if isinstance(question := event.message, Question):
                waiting = (await self.state()).open_questions()
                if any(other.key == question.key for other in waiting):
                    await self._bus.log.write(self.id, await approver(question))
        return await self.result()

    async def _expect_a_coordinator(self) -> None:
        """Without one the goal cannot move, and whoever waits for it would wait for ever."""
        if (await self._bus.registry.directory()).has_agent(subjects.COORDINATOR):
            self._unattended_since = None
            return
        self._unattended_since = self._unattended_since or time.monotonic()
        if time.monotonic() - self._unattended_since > AGENT_WAIT_SECONDS:
            raise CoveyError(
                Code.NO_AGENT,
                f"no coordinator is alive: see `covey doctor`. Goal {self.id} goes on once one is",
            )

    async def _complete(self, outcome: Outcome) -> Outcome:
        """A client that has the repository adds the patch here."""
        return outcome
