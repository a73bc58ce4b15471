"""Puts a goal's outcome together from its steps' results."""

from dataclasses import dataclass, field

import msgspec
from msgspec import structs

from covey_protocol.answers import Answer
from covey_protocol.errors import Code, Failure
from covey_protocol.facts import End
from covey_protocol.report import report
from covey_protocol.revision import Revision
from covey_protocol.state import GoalState


@dataclass
class Ending:
    tree: str | None
    failure: Failure | None
    answer: Answer | None = None
    verified: bool = False
    notes: list[str] = field(default_factory=list)


def end_of(state: GoalState, ending: Ending) -> End:
    outcome, failure = report(state, over=True), ending.failure
    revision = state.revisions[-1] if state.revisions else None
    answer = ending.answer or _joined(revision, succeeded=failure is None)
    outcome.status = "succeeded" if failure is None else "failed"
    if state.halt and state.halt.error.code == Code.CANCELLED:
        outcome.status = "cancelled"
    outcome.answer, outcome.citations = answer.answer, answer.citations
    outcome.tree, outcome.verified, outcome.error = ending.tree, ending.verified, failure
    plan_notes = revision.planned.plan.notes if revision else []
    outcome.notes = list(dict.fromkeys([*plan_notes, *answer.notes, *ending.notes]))
    return End(run=state.goal.run, outcome=outcome)


def without_outputs(end: End) -> End:
    """For a goal whose results each fit in a message, but not all in one."""
    steps = [structs.replace(step, output=None) for step in end.outcome.steps]
    note = "The steps' outputs are too large to list here; `covey export` has them."
    outcome = structs.replace(end.outcome, steps=steps, notes=[*end.outcome.notes, note])
    return structs.replace(end, outcome=outcome)


def first_failure(revision: Revision) -> Failure | None:
    for name in revision.steps:
        if (step := revision.settled.get(name)) and (error := step.result.error):
            prefix = f"step '{name}': " if len(revision.steps) > 1 else ""
            return Failure(error.code, prefix + error.message, error.details)
    return None


def answers_of(revision: Revision) -> dict[str, Answer]:
    """What the steps said in words, leaving out those that a later one built on."""
    answers: dict[str, Answer] = {}
    covered: set[str] = set()
    for step in reversed(revision.steps.values()):
        settled = revision.settled.get(step.id)
        answer = _words(settled.result.output) if settled else None
        if answer and step.id not in covered:
            answers[step.id] = answer
        # A `summary` speaks of its own step alone.
        if step.id in covered or (settled and answer and "answer" in settled.result.output):
            covered.update(step.needs)
    return dict(reversed(answers.items()))


def _words(output: object) -> Answer | None:
    if not isinstance(output, dict):
        return None
    if isinstance(output.get("summary"), str):
        return Answer(output["summary"])
    try:
        return msgspec.convert(output, Answer) if "answer" in output else None
    except msgspec.ValidationError:
        return None


def _joined(revision: Revision | None, succeeded: bool) -> Answer:
    if revision is None:
        return Answer("")
    if answers := list(answers_of(revision).values()):
        return Answer(
            "\n\n".join(answer.answer for answer in answers),
            list(dict.fromkeys(c for answer in answers for c in answer.citations)),
            [note for answer in answers for note in answer.notes],
        )
    if not succeeded:  # a model that gave words in place of work may have said why
        failure = first_failure(revision)
        return _words(failure and failure.details) or Answer("")
    needed = {need for step in revision.steps.values() for need in step.needs}
    last = [revision.settled[name].result.output for name in revision.steps if name not in needed]
    if len(last) == 1 and isinstance(last[0], str):
        return Answer(last[0])
    count = len(revision.steps)
    return Answer("The step succeeded." if count == 1 else f"All {count} steps succeeded.")
