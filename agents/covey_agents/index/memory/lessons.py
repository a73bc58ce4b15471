"""What a successful goal teaches. It is read off the goal's log: no model is asked."""

from collections.abc import Sequence

from covey_agents.index.memory.records import Memory, memory_id
from covey_agents.index.memory.rules import brief
from covey_agents.workspace.secrets import without_credentials
from covey_agents.workspace.wording import some
from covey_protocol.outcome import Outcome

MOST_PATHS = 6


def may_teach(outcome: Outcome) -> bool:
    """A question answered by search alone teaches nothing that search will not find again."""
    worked = outcome.tree != outcome.base or outcome.usage.turns > 0
    return outcome.status == "succeeded" and outcome.root is not None and worked


def lesson_of(outcome: Outcome, changed: Sequence[str], check: str | None) -> Memory:
    goal = _quoted(outcome.goal, 240)
    parts = [f'Earlier goal: "{goal}".' if goal else "An earlier plan."]
    if changed:
        parts.append(f"It offered a patch to {some(changed, MOST_PATHS)}.")
    elif cited := list(dict.fromkeys(citation.path for citation in outcome.citations)):
        parts.append(f"The answer was in {some(cited, MOST_PATHS)}.")
    if outcome.verified and check:
        parts.append(f"`{_quoted(check, 160)}` passed.")
    if outcome.usage.turns and outcome.answer.strip():
        parts.append(f"The model reported: {_quoted(outcome.answer, 320)}")
    # Named by its goal, so that doing the same again replaces it.
    name = memory_id(f"lesson {goal or parts[1:2]}")
    return Memory(name, "lesson", " ".join(parts), f"goal {outcome.id}", outcome.finished)


def _quoted(text: str, limit: int) -> str:
    """A lesson reaches later goals, and other models, without anyone having chosen to send it."""
    return brief(without_credentials(text), limit)
