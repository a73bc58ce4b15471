"""The next run of a goal that did not succeed."""

from msgspec import structs

from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Finished, Goal
from covey_protocol.state import GoalState


def resumption_of(state: GoalState) -> Goal:
    """It carries the last plan and what succeeded, so it needs nothing from the earlier log."""
    goal = state.goal
    if state.end is None:
        raise CoveyError(Code.INVALID_INPUT, f"goal {goal.id} is still running")
    if state.end.outcome.status == "succeeded":
        raise CoveyError(Code.INVALID_INPUT, f"goal {goal.id} succeeded; there is nothing to retry")
    accepted = [revision for revision in state.revisions if not revision.planned.error]
    if not accepted:
        return structs.replace(goal, run=goal.run + 1)
    last = accepted[-1]
    return structs.replace(
        goal,
        run=goal.run + 1,
        plan=last.planned.plan,
        tree=last.planned.tree,
        finished={
            name: Finished(step.before, step.result)
            for name, step in last.settled.items()
            if step.result.error is None
        },
    )
