"""Keeps the agents' queues short, so that priority and turn-taking decide what runs next.

A queue on the bus is first come, first served. Steps therefore wait here, and go out only as
the agents have room for them.
"""

from collections import OrderedDict, deque
from collections.abc import Callable

from covey_protocol.capability import Route
from covey_protocol.facts import Task

SMALLEST_WINDOW = 4


class Turn:
    """One task's place in a line. `on_grant` is called when it may go out."""

    __slots__ = ("granted", "line", "on_grant", "over", "task")

    def __init__(self, task: Task, on_grant: Callable[["Turn"], None]) -> None:
        self.task, self.on_grant = task, on_grant
        self.line: _Line | None = None
        self.granted = self.over = False

    def grant(self) -> None:
        self.granted = True
        self.on_grant(self)

    def release(self) -> None:
        was_out, self.over = self.granted and not self.over, True
        if was_out and self.line:
            self.line.out -= 1
            self.line.admit()


class _Line:
    def __init__(self, route: Route, slots: int) -> None:
        self.route, self.slots, self.out = route, slots, 0
        self._by_priority: dict[int, OrderedDict[str | None, deque[Turn]]] = {}

    def join(self, turn: Turn, priority: int) -> None:
        turn.line = self
        if not self._by_priority and self._has_room():
            self.out += 1
            return turn.grant()
        goals = self._by_priority.setdefault(priority, OrderedDict())
        goals.setdefault(turn.task.goal, deque()).append(turn)

    def admit(self) -> None:
        while self._by_priority and self._has_room():
            goals = self._by_priority[priority := max(self._by_priority)]
            goal, turns = goals.popitem(last=False)
            turn = turns.popleft()
            if turns:
                goals[goal] = turns
            elif not goals:
                del self._by_priority[priority]
            if not turn.over:
                self.out += 1
                turn.grant()

    def _has_room(self) -> bool:
        # With no agent alive, every step goes out, to wait and then fail at the same time.
        return not self.slots or self.out < max(2 * self.slots, SMALLEST_WINDOW)


class Fairness:
    def __init__(self, slots_of: Callable[[Route], int]) -> None:
        self._slots_of = slots_of
        self._lines: dict[object, _Line] = {}

    def join(self, turn: Turn, priority: int) -> None:
        task, route = turn.task, turn.task.route
        # These only wait for other calls, and hold no slot while they do.
        if route.delegates and route.lane == "control":
            return turn.grant()
        name = (route.role, route.lane, task.agent, *sorted(task.labels.items()))
        line = self._lines.get(name) or self._lines.setdefault(name, _Line(route, 0))
        if not line.out:
            line.slots = self._slots_of(route)
        line.join(turn, priority)

    def resize(self) -> None:
        """Agents may have come or gone."""
        for name, line in list(self._lines.items()):
            # An agent that is being restarted must not find everything queued at once.
            line.slots = self._slots_of(line.route) or (line.slots if line.out else 0)
            line.admit()
            if not line.out:
                del self._lines[name]
