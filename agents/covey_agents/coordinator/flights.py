"""The tasks of one goal that have been decided on, and have no result yet."""

import asyncio
import time
from collections.abc import Callable, Iterable

from covey_agents.coordinator.fairness import Fairness, Turn
from covey_bus import calling
from covey_bus.bus import Bus
from covey_protocol import keys, subjects
from covey_protocol.errors import CoveyError
from covey_protocol.facts import Goal, Result, Stop, Task

ESCORT_AFTER_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30.0
STOP_BATCH = 2000


class Flights:
    """A task is sent without waiting for the server's word: its result is the confirmation.

    One that is still out after a moment gets an escort, which makes sure that it is in the log
    and that an agent is there to run it. Quick steps thus cost one message and no coroutine.
    """

    def __init__(
        self,
        bus: Bus,
        fairness: Fairness,
        goal: Goal,
        wake: Callable[[], None],
        on_doubt: Callable[[], None],
    ) -> None:
        self._bus, self._fairness, self._goal = bus, fairness, goal
        self._wake, self._on_doubt = wake, on_doubt
        self._turns: dict[str, Turn] = {}
        self._granted: list[Turn] = []
        self._sent_at: dict[str, float] = {}
        self._escorts: dict[str, asyncio.Task[None]] = {}

    @property
    def tasks(self) -> list[Task]:
        return [turn.task for turn in self._turns.values()]

    def add(self, task: Task) -> None:
        if task.key in self._turns:
            return None
        self._turns[task.key] = turn = Turn(task, self._grant)
        if task.key.endswith(":0"):
            return self._fairness.join(turn, self._goal.priority)
        backoff = min(0.25 * 2 ** keys.place_of(task.key).attempt, LONGEST_BACKOFF_SECONDS)
        asyncio.get_running_loop().call_later(backoff, self._join_late, turn)

    def take_over(self, tasks: Iterable[Task]) -> None:
        """Tasks that are in the log already."""
        for task in tasks:
            if task.key not in self._turns:
                self._turns[task.key] = turn = Turn(task, self._grant)
                turn.granted = True
                self._escort(task)

    def step_aside(self, key: str) -> None:
        """A step that waits for a person must not keep other steps from their turn."""
        if turn := self._turns.get(key):
            turn.release()

    def land(self, key: str) -> None:
        if turn := self._turns.pop(key, None):
            turn.release()
            self._sent_at.pop(key, None)
            if escort := self._escorts.pop(key, None):
                escort.cancel()

    def land_all(self) -> None:
        # Last in line first, or each step that leaves would send the next one out.
        for key in reversed(list(self._turns)):
            self.land(key)

    async def send(self) -> None:
        while self._granted:
            granted, self._granted = self._granted, []
            for turn in granted:
                if not turn.over:
                    await self._send(turn.task)

    def escort_the_slow(self) -> float | None:
        """Returns when to look again."""
        now = time.time()
        while self._sent_at:
            key, sent_at = next(iter(self._sent_at.items()))
            if sent_at + ESCORT_AFTER_SECONDS > now:
                return sent_at + ESCORT_AFTER_SECONDS
            del self._sent_at[key]
            self._escort(self._turns[key].task)
        return None

    async def stop(self) -> None:
        """Drops what has not gone out, and cancels the rest."""
        for key in reversed(list(self._turns)):
            if key not in self._sent_at and key not in self._escorts:
                self.land(key)
        running = [task.key for task in self.tasks if not task.cleanup]
        for start in range(0, len(running), STOP_BATCH):
            stop = Stop(goal=self._goal.id, keys=running[start : start + STOP_BATCH])
            await self._bus.tell(subjects.STOP, stop)

    def _join_late(self, turn: Turn) -> None:
        if not turn.over:
            self._fairness.join(turn, self._goal.priority)

    def _grant(self, turn: Turn) -> None:
        self._granted.append(turn)
        self._wake()

    async def _send(self, task: Task) -> None:
        calling.choose_way(self._bus, task)
        if task.pinned or not await self._bus.log.post(self._goal.id, task):
            self._escort(task)
        elif task.key in self._turns:
            self._sent_at[task.key] = time.time()

    def _escort(self, task: Task) -> None:
        self._escorts[task.key] = asyncio.create_task(self._see_through(task))

    async def _see_through(self, task: Task) -> None:
        bus, goal = self._bus, self._goal.id
        try:
            await bus.log.ensure(goal, task)
            if not await bus.log.find(subjects.result(goal, task.route.role, task.key), Result):
                await calling.see_through(bus, goal, task)
        except CoveyError as error:
            await bus.log.write(goal, Result(key=task.key, error=error.failure))
        # The result is in the log. If it does not reach us live, we must go and read it.
        await asyncio.sleep(0.5)
        self._on_doubt()
