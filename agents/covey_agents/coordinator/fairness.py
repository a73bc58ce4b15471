"""Keeps the agents' queues short, so that priority and turn-taking decide what runs next.

A queue on the bus is first come, first served. Steps therefore wait here, and go out only as
the agents have room for them.
"""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Callable

from covey_protocol.capability import Route
from covey_protocol.facts import Task

SMALLEST_WINDOW = 4


class Turn:
    """Done when the step may go out."""

    def __init__(self, line: "_Line | None") -> None:
        self.granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._line, self._over = line, False

    def grant(self) -> bool:
        if self._over or self.granted.done():
            return False
        self.granted.set_result(None)
        return True

    def release(self) -> None:
        was_out = self.granted.done() and not self.granted.cancelled()
        if not self._over and was_out and self._line:
            self._line.out -= 1
            self._line.admit()
        self._over = True


class _Line:
    def __init__(self, slots: Callable[[], int]) -> None:
        self.out = 0
        self._slots = slots
        self._by_priority: dict[int, OrderedDict[str, deque[Turn]]] = {}

    def join(self, goal: str, priority: int) -> Turn:
        goals = self._by_priority.setdefault(priority, OrderedDict())
        if goal not in goals:
            # A newcomer goes first; after that, it takes turns with the others.
            goals[goal] = deque()
            goals.move_to_end(goal, last=len(goals) > 2)
        goals[goal].append(turn := Turn(self))
        self.admit()
        return turn

    def admit(self) -> None:
        if not self._by_priority:
            return
        slots = self._slots()
        # With no agent alive, every step goes out, to wait and then fail at the same time.
        while self._by_priority and (not slots or self.out < max(2 * slots, SMALLEST_WINDOW)):
            priority = max(self._by_priority)
            goals = self._by_priority[priority]
            goal, turns = next(iter(goals.items()))
            self.out += turns.popleft().grant()
            if turns:
                goals.move_to_end(goal)
            else:
                del goals[goal]
            if not goals:
                del self._by_priority[priority]


class Fairness:
    def __init__(self, slots_of: Callable[[Route], int]) -> None:
        self._slots_of = slots_of
        self._lines: dict[object, _Line] = {}

    def turn_for(self, task: Task, priority: int) -> Turn:
        if task.route.delegates and task.route.lane == "control":
            (turn := Turn(None)).grant()
            return turn
        name = (task.route.role, task.route.lane, task.agent, *sorted(task.labels.items()))
        if name not in self._lines:
            self._lines[name] = _Line(lambda: self._slots_of(task.route))
        return self._lines[name].join(task.goal or "", priority)

    def admit(self) -> None:
        """Agents may have joined."""
        for name, line in list(self._lines.items()):
            line.admit()
            if not line.out:
                del self._lines[name]
