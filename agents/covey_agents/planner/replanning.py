"""The plan that follows a setback. It starts from the tree so far, and costs no model turn."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from covey_agents.planner.consulting import clipped
from covey_agents.planner.intent import StepIds, is_repair
from covey_protocol.answers import Setback
from covey_protocol.capability import Capability
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.plan import Plan, Step
from covey_protocol.references import as_text, fill

OUTPUT_CHARACTERS, REPORT_CHARACTERS = 5000, 1500
LISTED_TESTS = 20


def replan(goal: str, setback: Setback, capabilities: Mapping[str, Capability]) -> Plan:
    """Raises if another plan would fare no better."""
    failure = setback.failure
    steps = _remaining(setback, capabilities) or [_correction(goal, setback)]
    note = f"A new plan followed this setback: {failure.message}"
    return structs.replace(setback.plan, steps=steps, notes=[*setback.plan.notes, note])


def _correction(goal: str, setback: Setback) -> Step:
    """Every step succeeded, and yet the goal is not met."""
    failure = setback.failure
    details = failure.details if isinstance(failure.details, dict) else {}
    if details.get("old_failures") and not details.get("new_failures"):
        if details.get("fixed") or not is_repair(goal):
            raise _hopeless("what still fails was failing before the change")
    elif failure.code not in (Code.CHECK_FAILED, Code.NOT_ACHIEVED):
        raise _hopeless("no change to the code would help")
    if details.get("exit_code") in (126, 127) and details.get("failed_before"):
        raise _hopeless("the check cannot run here")
    reports = "\n".join(account.output for account in setback.steps.values())
    context = (
        "An earlier attempt's changes are already in the files. It reported:\n"
        f"{clipped(reports, REPORT_CHARACTERS)}\n\nThat was not enough: {_account(failure)}"
    )
    args = {"task": goal, "context": context, "difficulty": "hard"}
    return Step(StepIds(goal, context).new("correct"), "reason", args)


def _remaining(setback: Setback, capabilities: Mapping[str, Capability]) -> list[Step]:
    """The steps that failed, were never reached, or whose change a conflict kept out."""
    failures = [setback.failure, *(a.error for a in setback.steps.values() if a.error)]
    clashed = {name: paths for failure in failures for name, paths in _conflicts(failure).items()}
    done = {
        name: account.output
        for name, account in setback.steps.items()
        if account.error is None and name not in clashed
    }
    steps, previous = [], list[str]()
    for step in setback.plan.steps:
        if step.id in done:
            continue
        if capability := capabilities.get(step.capability):
            step = structs.replace(step, args=fill(step.args, done, capability.route))
        step = structs.replace(step, needs=[need for need in step.needs if need not in done])
        error = setback.steps[step.id].error if step.id in setback.steps else None
        if step.id in clashed:
            # One after another, so that they cannot conflict again.
            step = structs.replace(step, needs=list(dict.fromkeys([*step.needs, *previous])))
            step, previous = _redone(step, _lost(clashed[step.id])), [step.id]
        elif error and error.code != Code.CONFLICT:
            _require_hope(step, error, alone=len(setback.plan.steps) == 1)
            step = _redone(step, f"An earlier try failed: {_account(error)}")
        steps.append(step)
    return steps


def _require_hope(step: Step, error: Failure, alone: bool) -> None:
    if error.code in (Code.AMBIGUOUS, Code.ALREADY_EXISTS, Code.FORBIDDEN_PATH) and alone:
        raise _hopeless("only you can say what was meant")
    if step.capability in ("reason", "best_attempt") and alone:
        raise _hopeless("the model has had its try at the whole goal")


def _redone(step: Step, trouble: str) -> Step:
    if step.capability == "reason":
        context = f"{step.args.get('context', '')}\n\n{trouble}".strip()
        return structs.replace(step, args=step.args | {"context": context, "difficulty": "hard"})
    call = f"{step.capability} {clipped(as_text(step.args), OUTPUT_CHARACTERS)}"
    task = f"Bring about what this call was meant to, towards the goal: {call}"
    args = {"task": task, "context": trouble, "difficulty": "hard"}
    return Step(step.id, "reason", args, step.needs, step.title)


def _lost(paths: Any) -> str:
    return (
        f"This was done once, but another step changed the same lines of {', '.join(paths)}, so "
        "none of it is in the files. Do it again, and keep the other step's change."
    )


def _conflicts(failure: Failure) -> dict[str, Any]:
    is_conflict = failure.code == Code.CONFLICT and isinstance(failure.details, dict)
    return failure.details if is_conflict else {}


def _account(failure: Failure) -> str:
    details = failure.details if isinstance(failure.details, dict) else {}
    lines = [failure.message]
    if new := details.get("new_failures"):
        lines.append(f"Fix these new failures: {', '.join(new[:LISTED_TESTS])}")
    if old := details.get("old_failures"):
        listed = ", ".join(old[:LISTED_TESTS])
        lines.append(f"These failed before too; leave them unless the goal covers them: {listed}")
    printed = f"{details.get('stdout') or ''}{details.get('stderr') or ''}"
    return "\n".join([*lines, clipped(printed, OUTPUT_CHARACTERS)]).strip()


def _hopeless(reason: str) -> CoveyError:
    return CoveyError(Code.NOT_ACHIEVED, reason)
