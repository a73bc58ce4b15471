"""What the passing of time does to a goal."""

from functools import lru_cache

from covey_protocol.errors import Code, Failure
from covey_protocol.facts import Decision, Halt
from covey_protocol.state import GoalState


def next_deadline(state: GoalState) -> tuple[float, Decision | Halt]:
    """When the goal next runs out of time, and the fact to log then."""
    scope = state.goal.scope
    if waiting := state.open_questions():
        oldest = min(waiting, key=lambda question: question.at)
        expired = Decision(key=oldest.key, granted=False, reason="nobody answered in time")
        return oldest.at + scope.policy.patience, expired
    seconds = scope.budget.seconds
    waited = _time_waited(state) if state.decisions else 0
    return state.goal.at + seconds + waited, _out_of_time(state.goal.run, seconds)


@lru_cache(maxsize=16)
def _out_of_time(run: int, seconds: float) -> Halt:
    message = f"the goal used up its {seconds:g} s; raise budget.seconds for more"
    return Halt(run=run, error=Failure(Code.BUDGET_EXCEEDED, message))


def _time_waited(state: GoalState) -> float:
    waits = sorted(
        (question.at, state.decisions[key].at)
        for key, question in state.questions.items()
        if key in state.decisions
    )
    total, counted_until = 0.0, 0.0
    for asked, answered in waits:
        total += max(0.0, answered - max(asked, counted_until))
        counted_until = max(counted_until, answered)
    return total
