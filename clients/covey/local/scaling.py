"""How many local agents of a role there should be, and which have grown too big to keep."""

from collections.abc import Sequence
from typing import NamedTuple

from covey_protocol.capability import AgentCard

MOST_AGENTS = {"executor": 4, "reasoning": 2, "search": 2}
COOL_SECONDS = 60
REST_SECONDS = 6
RESTING_BYTES = 540 << 20
FRESH_AGENT_BYTES = 60 << 20


class Load(NamedTuple):
    card: AgentCard
    memory: int
    has_children: bool


def needs_another(role: str, count: int, waiting: int) -> bool:
    return waiting > 0 and 0 < count < MOST_AGENTS.get(role, 1)


def surplus(cards: Sequence[AgentCard]) -> AgentCard | None:
    idlest = max(cards, key=lambda card: card.idle_seconds)
    return idlest if len(cards) > 1 and idlest.idle_seconds > COOL_SECONDS else None


def overgrown(loads: Sequence[Load], other_memory: int) -> list[AgentCard]:
    """The agents to swap for new ones, so that a stack at rest fits its memory.

    Python gives back little of what it frees, and cannot unload a library at all.
    """
    if any(load.has_children for load in loads):
        return []
    excess = other_memory + sum(load.memory for load in loads) - RESTING_BYTES
    chosen = []
    # The reasoning agent goes last: its libraries take longest to load again.
    for load in sorted(loads, key=lambda load: (load.card.role == "reasoning", -load.memory)):
        if excess > 0 and load.memory > FRESH_AGENT_BYTES * 1.25:
            chosen.append(load.card)
            excess -= load.memory - FRESH_AGENT_BYTES
    return chosen
