"""How many local agents of a role there should be."""

from collections.abc import Sequence
from typing import NamedTuple

from covey_protocol.capability import AgentCard

MOST_AGENTS = {"executor": 4, "reasoning": 2, "search": 2}
COOL_SECONDS = 60
# Model libraries cannot be unloaded: an idle agent that holds them is swapped for a new one.
RECYCLE_SECONDS = 300
HEAVY_BYTES = 100 << 20


class Load(NamedTuple):
    card: AgentCard
    memory: int


def needs_another(role: str, loads: Sequence[Load], waiting: int) -> bool:
    return waiting > 0 and 0 < len(loads) < MOST_AGENTS.get(role, 1)


def to_retire(role: str, loads: Sequence[Load]) -> AgentCard | None:
    card, memory = max(loads, key=lambda load: load.card.idle_seconds)
    if len(loads) > 1 and card.idle_seconds > COOL_SECONDS:
        return card
    heavy = role == "reasoning" and memory > HEAVY_BYTES
    return card if heavy and card.idle_seconds > RECYCLE_SECONDS else None
