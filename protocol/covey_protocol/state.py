"""A goal's state: a pure fold over its log. Applying an entry twice changes nothing."""

from collections.abc import Iterable

import msgspec

from covey_protocol import keys
from covey_protocol.budget import Usage
from covey_protocol.facts import (
    Decision,
    End,
    Entry,
    Goal,
    Halt,
    Note,
    Planned,
    Question,
    Result,
    Task,
)
from covey_protocol.revision import Revision
from covey_protocol.subjects import CLIENT, CONTROL, COORDINATOR


class GoalState:
    """One run of a goal. Facts of other runs, and facts from the wrong writer, are ignored."""

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.revisions: list[Revision] = []
        self.tasks: dict[str, Task] = {}
        self.results: dict[str, Result] = {}
        self.in_flight: dict[str, Task] = {}
        """The coordinator's own tasks that have no result yet."""
        self.notes: dict[str, Note] = {}
        self.questions: dict[str, Question] = {}
        self.decisions: dict[str, Decision] = {}
        self.usage = Usage()
        self.halt: Halt | None = None
        self.end: End | None = None
        self._prefix = f"{goal.run}:"

    def apply(self, writer: str, fact: object) -> None:
        if isinstance(fact, Result | Task | Note | Question | Decision):
            if fact.key.startswith(self._prefix):
                self._apply_to_call(writer, fact)
        elif isinstance(fact, Planned | Halt | End) and fact.run == self.goal.run:
            self._apply_to_run(writer, fact)

    def open_questions(self) -> list[Question]:
        if self.halt or self.end:
            return []
        return [
            question
            for key, question in self.questions.items()
            if key not in self.decisions and keys.root_of(key) not in self.results
        ]

    def _apply_to_run(self, writer: str, fact: Planned | Halt | End) -> None:
        if isinstance(fact, Halt) and writer == CONTROL:
            self.halt = self.halt or fact
        elif isinstance(fact, End) and writer == COORDINATOR:
            self.end = self.end or fact
        elif isinstance(fact, Planned) and (writer, fact.revision) == (
            COORDINATOR,
            len(self.revisions),
        ):
            self.revisions.append(Revision(fact, {} if fact.revision else self.goal.finished))

    def _apply_to_call(self, writer: str, fact: Result | Task | Note | Question | Decision) -> None:
        if isinstance(fact, Result):
            self._apply_result(writer, fact)
        elif isinstance(fact, Decision):
            if writer == CONTROL:
                self.decisions.setdefault(fact.key, fact)
        elif writer != self._owner_of(fact.key):
            return
        elif isinstance(fact, Task):
            self._apply_task(fact)
        elif isinstance(fact, Question):
            self.questions.setdefault(fact.key, fact)
        elif fact.key not in self.notes:
            self.notes[fact.key] = fact
            self.usage += usage_of(fact)

    def _owner_of(self, key: str) -> str | None:
        """The role that works at the place above this one, and so may write here."""
        parent = key.rpartition("/")[0]
        if not parent:
            return COORDINATOR
        return self.tasks[parent].route.role if parent in self.tasks else None

    def _apply_task(self, task: Task) -> None:
        if task.key in self.tasks or task.key in self.results:
            return
        self.tasks[task.key] = task
        if keys.is_root(task.key):
            self.in_flight[task.key] = task
            if found := self._step_at(task.key):
                found[0].start(found[1])

    def _apply_result(self, writer: str, result: Result) -> None:
        task = self.tasks.get(result.key)
        # A caller may give up on a call, or refuse it, but never say that it succeeded.
        from_caller = result.error is not None and writer == self._owner_of(result.key)
        if result.key in self.results or not (from_caller or (task and writer == task.route.role)):
            return
        self.results[result.key] = result
        if keys.is_root(result.key):
            self.in_flight.pop(result.key, None)
            if found := self._step_at(result.key):
                found[0].finish(found[1], task, result)

    def _step_at(self, key: str) -> tuple[Revision, str] | None:
        _, number, name, _ = keys.place_of(key)
        if name.startswith(keys.OWN) or number >= len(self.revisions):
            return None
        return self.revisions[number], name


def usage_of(note: Note) -> Usage:
    if note.kind != "turn" or not isinstance(note.value, dict):
        return Usage()
    try:
        return msgspec.convert(note.value.get("usage", {}), Usage)
    except msgspec.ValidationError:
        return Usage()


def fold(entries: Iterable[Entry]) -> GoalState | None:
    """The state of the latest run in a log."""
    state = None
    for entry in entries:
        state = advance(state, entry)
    return state


def advance(state: GoalState | None, entry: Entry) -> GoalState | None:
    if isinstance(entry.fact, Goal):
        if entry.writer == CLIENT and (state is None or entry.fact.run > state.goal.run):
            return GoalState(entry.fact)
    elif state is not None:
        state.apply(entry.writer, entry.fact)
    return state
