"""Drives one run of a goal: follows its log, and carries out the moves that its state calls for.

Two drivers of one goal are harmless. They make the same moves, and the log keeps one of each.
"""

import asyncio
import time
from contextlib import suppress

from covey_agents.coordinator.deadlines import next_deadline
from covey_agents.coordinator.ending import without_outputs
from covey_agents.coordinator.fairness import Fairness
from covey_agents.coordinator.flights import Flights
from covey_agents.coordinator.moves import Adopt, Move, next_moves
from covey_bus.bus import Bus
from covey_bus.feeds import Feed, Feeds
from covey_protocol import keys, subjects
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import End, Entry, Fact, Goal, Halt, Planned, Question, Result, Task
from covey_protocol.plan import Plan, well_formed
from covey_protocol.report import outcome_of, summary_of
from covey_protocol.state import GoalState
from covey_protocol.subjects import COORDINATOR
from covey_protocol.typed import typed
from covey_protocol.validation import routes_of

FIRST_SILENCE_SECONDS, LONGEST_SILENCE_SECONDS = 5.0, 30.0
MIRROR_SECONDS = 0.5
STOP_GRACE_SECONDS = 2.0


class Archived(Exception):
    """Another coordinator finished this run, and it has left the live stream."""


class Driver:
    def __init__(self, bus: Bus, fairness: Fairness, goal: Goal, sequence: int) -> None:
        self._bus, self._fairness, self._goal, self._sequence = bus, fairness, goal, sequence
        self._state = GoalState(goal)
        self._wake = asyncio.Event()
        self._flights = Flights(bus, fairness, goal, self._wake.set, self._doubt)
        self._feed = Feed(bus, self._wake.set, self._doubt)
        self._alarm: tuple[float, asyncio.TimerHandle] | None = None
        self._stale = self._has_inner_calls = False
        self._heard_at = time.time()
        self._silence = FIRST_SILENCE_SECONDS
        self._mirror_due: float | None = time.time() + MIRROR_SECONDS
        self._mirrored = False
        self._stopped_at: float | None = None

    async def run(self, feeds: Feeds, resumed: bool) -> End:
        self._stale = resumed
        try:
            with feeds.feeding(self._goal.id, self._feed):
                while self._state.end is None:
                    await self._step()
        finally:
            self._flights.land_all()
            del self._flights, self._feed  # They point back here, and would keep the log in memory.
            if self._alarm:
                self._alarm[1].cancel()
        return self._state.end

    async def mirror(self) -> None:
        await self._bus.summaries.put(summary_of(outcome_of(self._state), self._goal.run))

    async def _step(self) -> None:
        if self._stale:
            await self._replay()
        for entry in await self._feed.read():
            self._hear(entry)
        if self._state.halt and (until := await self._stop_steps()):
            self._wake.clear()
            return await self._sleep(until)
        settled = True
        for move in next_moves(self._state):
            if isinstance(move, Task):
                self._state.apply(COORDINATOR, move)
                self._flights.add(move)
            else:
                await self._make(move)
                settled = False
        self._wake.clear()
        await self._flights.send()
        if settled and not self._stale and self._state.end is None:
            await self._keep_time()

    async def _make(self, move: Move) -> None:
        if isinstance(move, End):
            await self._end(move)
        else:
            await self._log(await self._adopted(move) if isinstance(move, Adopt) else move)

    async def _log(self, fact: Fact) -> None:
        if await self._bus.log.write(self._goal.id, fact):
            writer = subjects.goal_and_writer(subjects.of(self._goal.id, COORDINATOR, fact))[1]
            self._state.apply(writer, fact)
        else:
            self._stale = True

    async def _end(self, end: End) -> None:
        # Calls and model turns below the steps are not followed live, yet the outcome lists them.
        if self._has_inner_calls:
            self._stale = True
            return
        end.outcome.finished = time.time()
        try:
            await self._log(end)
        except CoveyError as error:
            if error.code != Code.TOO_LARGE:
                raise
            await self._log(without_outputs(end))

    async def _adopted(self, move: Adopt) -> Planned:
        planned = Planned(
            run=self._goal.run, revision=move.revision, plan=Plan(steps=[]), tree=move.tree
        )
        try:
            plan = move.plan
            if not isinstance(plan, Plan):
                plan = typed(plan, Plan, Code.INVALID_PLAN, "the planner's plan")
            plan = well_formed(plan)
            directory = await self._bus.registry.knowing({step.capability for step in plan.steps})
            planned.routes, planned.plan = routes_of(plan, directory), plan
        except CoveyError as error:
            planned.error = error.failure
        return planned

    def _hear(self, entry: Entry) -> None:
        fact = entry.fact
        self._heard_at, self._silence = time.time(), FIRST_SILENCE_SECONDS
        self._mirror_due = self._mirror_due or self._heard_at + self._mirror_pause()
        self._state.apply(entry.writer, fact)
        if isinstance(fact, Result):
            task = self._state.tasks.get(fact.key)
            self._has_inner_calls |= not task or task.route.role == "reasoning"
            if fact.key in self._state.results:
                self._flights.land(fact.key)
        elif isinstance(fact, Question):
            self._stale = self._stale or fact.key not in self._state.questions
            self._flights.step_aside(keys.root_of(fact.key))

    def _doubt(self) -> None:
        self._stale = True
        self._wake.set()

    async def _replay(self) -> None:
        self._stale = self._has_inner_calls = False
        entries = await self._bus.log.read_from(self._goal.id, self._sequence)
        if not entries or not isinstance(entries[0].fact, Goal):
            raise Archived
        issued = [Entry(COORDINATOR, task) for task in self._flights.tasks]
        state = GoalState(self._goal)
        for entry in (*entries, *issued):
            state.apply(entry.writer, entry.fact)
        self._state, self._heard_at = state, time.time()
        for task in self._flights.tasks:
            if task.key in state.results:
                self._flights.land(task.key)
        self._flights.take_over(state.in_flight.values())

    async def _stop_steps(self) -> float | None:
        """Until when to wait for the stopped steps, whose results hold their partial work."""
        if self._stopped_at is None:
            self._stopped_at = time.time()
            await self._flights.stop()
        until = self._stopped_at + STOP_GRACE_SECONDS
        unsettled = any(not task.cleanup for task in self._flights.tasks)
        return until if unsettled and time.time() < until else None

    async def _keep_time(self) -> None:
        now, (deadline, fact) = time.time(), next_deadline(self._state)
        silent_at = self._heard_at + self._silence
        if self._state.halt:
            deadline = silent_at
        elif now >= deadline:
            return await self._log(fact)
        if now >= silent_at:
            self._stale, self._silence = True, min(self._silence * 2, LONGEST_SILENCE_SECONDS)
        elif self._mirror_due and now >= self._mirror_due:
            await self._mirror_running()
        else:
            times = (deadline, silent_at, self._mirror_due, self._flights.escort_the_slow())
            await self._sleep(min(filter(None, times)))

    async def _mirror_running(self) -> None:
        self._mirror_due = None
        if not self._mirrored:
            # A cancel that came before we listened would otherwise wait for a silence.
            halt = subjects.halt(self._goal.id, self._goal.run)
            self._stale = self._stale or await self._bus.log.find(halt, Halt) is not None
        self._mirrored = True
        with suppress(CoveyError):
            await self.mirror()

    def _mirror_pause(self) -> float:
        """Longer for a big plan, whose summary takes longer to make."""
        return MIRROR_SECONDS * (1 + len(self._state.tasks) / 2000)

    async def _sleep(self, until: float) -> None:
        """Or until woken. An earlier alarm is left to ring: that is cheaper than moving it."""
        if self._alarm is None or until < self._alarm[0]:
            if self._alarm:
                self._alarm[1].cancel()
            self._alarm = (
                until,
                asyncio.get_running_loop().call_later(until - time.time(), self._ring),
            )
        if not self._feed.unread:
            await self._wake.wait()

    def _ring(self) -> None:
        self._alarm = None
        self._wake.set()
