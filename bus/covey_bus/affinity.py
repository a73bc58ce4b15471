"""Sends a call to the executor that already has its files, where machines share no disk."""

import asyncio
from collections import Counter

from covey_protocol.capability import AgentCard
from covey_protocol.facts import Task
from covey_protocol.routing import Directory

ROLE = "executor"
REMEMBERED = 48


def needs_of(task: Task) -> list[str | None]:
    """What is worth having at hand, the most valuable first.

    A goal's earlier commands may have installed packages. With any tree of the repository, only
    a difference has to travel.
    """
    workspace = task.scope.workspace
    return [task.goal, task.tree, workspace.repo if workspace else None]


class Holdings:
    """An agent's side: what its card says that it has."""

    def __init__(self) -> None:
        self._names: list[str] = []

    def add(self, task: Task) -> None:
        if task.tree and task.route.role == ROLE:
            newest_first = dict.fromkeys([*filter(None, needs_of(task)), *self._names])
            self._names = list(newest_first)[:REMEMBERED]

    def names(self) -> list[str]:
        return self._names


class Affinity:
    """A caller's side. Cards are seconds old, so it counts the calls that it has sent since."""

    def __init__(self) -> None:
        self._holders: dict[tuple[str | None, str], str] = {}
        self._sent: Counter[str] = Counter()

    def reserve(self, directory: Directory, task: Task) -> str | None:
        """An agent with room that has more of what the task needs than some other does."""
        if holder := self._holders.get((task.goal, task.key)):
            return holder
        if not task.tree or task.route.role != ROLE or task.agent or task.labels:
            return None
        needs = needs_of(task)

        def fit(card: AgentCard) -> list[bool]:
            return [need in card.holds for need in needs]

        cards = directory.candidates(ROLE, task.capability)
        best = max((card for card in cards if self._has_room(card, task)), key=fit, default=None)
        if best is None or fit(best) == min(map(fit, cards)):
            return None
        self._holders[task.goal, task.key] = best.id
        self._sent[best.id] += 1
        if caller := asyncio.current_task():
            # The call may be cancelled before it goes out.
            caller.add_done_callback(lambda _: self.release(task))
        return best.id

    def release(self, task: Task) -> None:
        if holder := self._holders.pop((task.goal, task.key), None):
            self._sent -= Counter([holder])

    def _has_room(self, card: AgentCard, task: Task) -> bool:
        load = card.lanes.get(task.route.lane)
        return load is not None and max(load.busy, self._sent[card.id]) < load.slots
