"""Derives what the user sees from a goal's state."""

from hashlib import sha256

from covey_protocol import keys
from covey_protocol.errors import Code
from covey_protocol.facts import VERSION, Goal, Question
from covey_protocol.outcome import (
    Approval,
    GoalSummary,
    Outcome,
    StepReport,
    StepStatus,
    ToolCall,
)
from covey_protocol.plan import Step
from covey_protocol.revision import Revision
from covey_protocol.routing import Directory
from covey_protocol.state import GoalState

SUMMARY_TEXT_LIMIT = 200


def outcome_of(state: GoalState) -> Outcome:
    return state.end.outcome if state.end else report(state, over=False)


def report(state: GoalState, over: bool) -> Outcome:
    """The goal so far. Once it is `over`, the coordinator adds how it ended."""
    goal, questions = state.goal, state.open_questions()
    waiting = {keys.root_of(question.key) for question in questions}
    calls: dict[tuple[int, str], list[ToolCall]] = {}
    for key, task in state.tasks.items():
        if task.by_model and not task.refused:
            place = keys.place_of(key)
            call = ToolCall(task.capability, task.args)
            calls.setdefault((place.revision, place.step), []).append(call)
    return Outcome(
        id=goal.id,
        status="waiting" if questions else "running",
        goal=title_of(goal),
        steps=[
            _step(state, revision, step, calls.get((number, step.id), []), waiting, over)
            for number, revision in enumerate(state.revisions)
            for step in revision.steps.values()
        ],
        approvals=[] if over else [approval_of(question) for question in questions],
        usage=state.usage,
        root=goal.scope.workspace.root if goal.scope.workspace else None,
        base=goal.base,
        tree=goal.tree,
        started=goal.at,
    )


def mark_unserved(outcome: Outcome, state: GoalState, directory: Directory) -> None:
    """Shows which steps wait only because no live agent can take them."""
    unserved = {
        keys.place_of(key).step: task.capability
        for key, task in state.in_flight.items()
        if not directory.candidates(task.route.role, task.capability, task.agent, task.labels)
    }
    for step in outcome.steps:
        if step.status == "running" and step.id in unserved:
            step.status = "waiting"
    names = dict.fromkeys(unserved.values())
    outcome.notes = [f"waiting for an agent that offers '{name}'" for name in names]


def title_of(goal: Goal) -> str:
    if goal.scope.goal_text or not goal.plan:
        return goal.scope.goal_text
    return goal.plan.goal or f"plan: {', '.join(step.id for step in goal.plan.steps[:8])}"


def approval_of(question: Question) -> Approval:
    short_id = sha256(question.key.encode()).hexdigest()[:6]
    return Approval(short_id, question.reason, question.capability, question.args)


def summary_of(outcome: Outcome, run: int) -> GoalSummary:
    return GoalSummary(
        v=VERSION,
        id=outcome.id,
        run=run,
        status=outcome.status,
        goal=outcome.goal[:SUMMARY_TEXT_LIMIT],
        root=outcome.root,
        started=outcome.started,
        finished=outcome.finished,
        changed=outcome.tree != outcome.base,
        verified=outcome.verified,
        error=outcome.error and outcome.error.brief(),
        usage=outcome.usage,
        steps={step.id: step.status for step in outcome.steps},
    )


def _step(
    state: GoalState,
    revision: Revision,
    step: Step,
    calls: list[ToolCall],
    waiting: set[str],
    over: bool,
) -> StepReport:
    number = revision.planned.revision
    shown = StepReport(
        step.id, step.capability, "pending", None, calls, None, step.needs, step.title, number
    )
    if settled := revision.settled.get(step.id):
        result = settled.result
        shown.status = _status(result.error.code if result.error else None)
        # A failed command's exit code and output are what the user came for.
        shown.output = result.error.details if result.error else result.output
        shown.error = result.error and result.error.brief()
        shown.agent, shown.started, shown.finished = result.agent, result.started, result.at
    elif over or revision is not state.revisions[-1]:
        shown.status = "cancelled" if step.id in revision.running else "skipped"
    else:
        key = keys.step_key(state.goal.run, number, step.id, revision.attempts.get(step.id, 0))
        if key in state.tasks:
            shown.status, shown.started = "running", state.tasks[key].at or None
        if key in waiting:
            shown.status = "waiting"
    return shown


def _status(code: str | None) -> StepStatus:
    if code is None:
        return "succeeded"
    return "cancelled" if code == Code.CANCELLED else "failed"
