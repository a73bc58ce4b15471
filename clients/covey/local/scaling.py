"""Sizes the local stack: more agents while a queue lasts, fewer and smaller ones at rest."""

from covey.local.crew import Crew
from covey_bus.bus import Bus
from covey_bus.layout import lane_queue
from covey_protocol.capability import AgentCard

MOST_AGENTS = {"executor": 4, "reasoning": 2, "search": 2}
COOL_SECONDS = 60
REST_SECONDS = 6
RESTING_BYTES = 540 << 20
FRESH_AGENT_BYTES = 60 << 20


async def cards_by_role(bus: Bus, crew: Crew) -> dict[str, list[AgentCard]]:
    """Those of the crew's own agents that have joined."""
    live = await bus.registry.cards()
    return {
        role: [card for card in live if card.pid in {agent.pid for agent in agents}]
        for role, agents in crew.agents.items()
    }


class Scaler:
    def __init__(self, bus: Bus, crew: Crew, idle_seconds: float) -> None:
        self._bus, self._crew = bus, crew
        # An added agent is not kept for longer than the stack itself would be.
        self._cool_seconds = min(COOL_SECONDS, idle_seconds)
        self._queued: set[str] = set()
        """The roles that had a queue at the last look."""
        self._replaced: set[str] = set()
        """The agents that leave once their successors have joined."""
        self._slimmed = False

    async def adjust(self, has_goals: bool) -> None:
        has_spares = any(len(agents) > 1 for agents in self._crew.agents.values())
        if not (has_goals or has_spares or self._crew.memory() > RESTING_BYTES):
            self._queued.clear()
            return
        everyone: list[AgentCard] = []
        for role, cards in (await cards_by_role(self._bus, self._crew)).items():
            if cards and len(cards) == len(self._crew.agents[role]):
                await self._resize(role, cards, has_goals)
            everyone += cards
        if not has_goals:
            self._slim_down(everyone)

    async def _resize(self, role: str, cards: list[AgentCard], has_goals: bool) -> None:
        queues = [lane_queue(role, lane) for lane in cards[0].lanes if has_goals]
        waiting = any([(await self._bus.backlog(queue)).waiting for queue in queues])
        # Only a queue that is still there at the next look is worth a process.
        if waiting and role in self._queued and len(cards) < MOST_AGENTS.get(role, 1):
            self._crew.add(role)
        elif len(cards) > 1 and (card := self._surplus(cards)):
            self._replaced.discard(card.id)
            self._crew.dismiss(role, card.pid)
        self._queued = self._queued | {role} if waiting else self._queued - {role}

    def _surplus(self, cards: list[AgentCard]) -> AgentCard | None:
        card = max(cards, key=lambda card: (card.id in self._replaced, card.idle_seconds))
        return card if card.id in self._replaced or card.idle_seconds > self._cool_seconds else None

    def _slim_down(self, cards: list[AgentCard]) -> None:
        """Swaps the largest agents for new ones, once for each rest.

        Python gives back little of what it frees, and cannot unload a library at all.
        """
        self._replaced &= {card.id for card in cards}
        resting = all(card.idle_seconds >= REST_SECONDS for card in cards)
        if self._replaced or self._crew.leaving or not resting:
            self._slimmed = False
            return
        agents = [(card, self._crew.agent(card.role, card.pid)) for card in cards]
        if self._slimmed or any(agent.children() for _, agent in agents):
            return
        sizes = [(card, agent.memory_info().rss) for card, agent in agents]
        for card in _overgrown(sizes, excess=self._crew.memory() - RESTING_BYTES):
            self._replaced.add(card.id)
            self._crew.add(card.role)
        self._slimmed = True


def _overgrown(sizes: list[tuple[AgentCard, int]], excess: int) -> list[AgentCard]:
    chosen = []
    # The reasoning agent goes last: its libraries take longest to load again.
    for card, size in sorted(sizes, key=lambda each: (each[0].role == "reasoning", -each[1])):
        if excess > 0 and size > FRESH_AGENT_BYTES * 1.25:
            chosen.append(card)
            excess -= size - FRESH_AGENT_BYTES
    return chosen
