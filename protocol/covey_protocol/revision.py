"""One revision of a goal's plan, and how far its steps have come."""

from collections.abc import Iterable

from msgspec import Struct

from covey_protocol.errors import Code
from covey_protocol.facts import Finished, Planned, Result, Task
from covey_protocol.plan import Step

NEVER_RETRIED = (Code.DENIED, Code.CANCELLED, Code.INVALID_ARGUMENTS, Code.BUDGET_EXCEEDED)


class Settled(Struct, frozen=True):
    """A step that has its last result."""

    before: str | None
    result: Result
    changes: int
    """One bit, by position in the plan, for each step whose change is in `after`."""

    @property
    def after(self) -> str | None:
        return self.result.tree or self.before


class Revision:
    def __init__(self, planned: Planned, finished: dict[str, Finished]) -> None:
        self.planned = planned
        self.steps = {step.id: step for step in planned.plan.steps}
        self.attempts: dict[str, int] = {}
        self.running: set[str] = set()
        self.settled: dict[str, Settled] = {}
        # Kept as facts arrive, so that a move costs the same in a plan of any size.
        self.ready = {step.id: step for step in planned.plan.steps if not step.needs}
        self._position = {name: position for position, name in enumerate(self.steps)}
        self._unmet = {step.id: len(step.needs) for step in planned.plan.steps}
        self._dependents: dict[str, list[Step]] = {}
        for step in planned.plan.steps:
            for need in step.needs:
                self._dependents.setdefault(need, []).append(step)
        for step in planned.plan.steps:
            if step.id in finished and step.id in self.ready:
                self._settle(step, finished[step.id].before, finished[step.id].result)

    def start(self, name: str) -> None:
        if self.ready.pop(name, None):
            self.running.add(name)

    def finish(self, name: str, task: Task | None, result: Result) -> None:
        """Takes the result of the step's current attempt. Without a task, it was refused."""
        step = self.steps[name]
        self.running.discard(name)
        attempt = self.attempts.get(name, 0)
        if task and result.error and attempt < self._retries(step, result.error.code):
            self.attempts[name] = attempt + 1
            self.ready[name] = step
        else:
            self._settle(step, task.tree if task else None, result)

    def changes_in(self, names: Iterable[str]) -> int:
        changes = 0
        for name in names:
            changes |= self.settled[name].changes
        return changes

    def steps_in(self, changes: int) -> list[Step]:
        bits = reversed(f"{changes:b}")
        return [step for step, bit in zip(self.steps.values(), bits, strict=False) if bit == "1"]

    def _retries(self, step: Step, code: str) -> int:
        route = self.planned.routes[step.capability]
        if route.once or code in NEVER_RETRIED:
            return 0
        return route.retries if step.retries is None else step.retries

    def _settle(self, step: Step, before: str | None, result: Result) -> None:
        self.ready.pop(step.id, None)
        changes = self.changes_in(step.needs) if before else 0
        if result.tree and result.tree != before:
            changes |= 1 << self._position[step.id]
        self.settled[step.id] = Settled(before, result, changes)
        if result.error is None:
            for dependent in self._dependents.get(step.id, ()):
                self._unmet[dependent.id] -= 1
                if not self._unmet[dependent.id]:
                    self.ready[dependent.id] = dependent
