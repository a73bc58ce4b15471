"""Who does what: a pure view of the registry."""

from collections.abc import Iterable, Mapping

from covey_protocol.capability import BUILT_IN_ROLES, AgentCard, Capability, Route
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Task
from covey_protocol.typed import did_you_mean

_RESERVED = {
    "coordinator": "merge",
    "planner": "plan check_goal best_attempt",
    "reasoning": "reason summarize complete",
    "search": "search locate code_graph grep recall list_memories affected_tests "
    "web_search search_github_repo fetch_url",
    "indexer": "index memorize forget_memory similar embed summarize_code",
    "executor": "read_file list_files write_file edit_file create_directory move_path "
    "delete_path run_shell rename_symbol",
}
# A plug-in never gets these names, even while their owner has yet to start.
OWNERS = {name: role for role, names in _RESERVED.items() for name in names.split()}


class Directory:
    """Every capability that was ever registered, and the agents that are alive now."""

    def __init__(self, catalog: Iterable[Capability], agents: Iterable[AgentCard]) -> None:
        self.agents = sorted(agents, key=lambda card: (card.role, card.id))
        self._offering: dict[tuple[str, str], list[AgentCard]] = {}
        self._by_role: dict[str, list[AgentCard]] = {}
        for card in self.agents:
            if not card.draining:
                self._by_role.setdefault(card.role, []).append(card)
                for name in card.capabilities:
                    self._offering.setdefault((card.role, name), []).append(card)
        rightful = (c for c in catalog if OWNERS.get(c.name, c.route.role) == c.route.role)
        self.known = {c.name: c for c in sorted(rightful, key=self._claim)}

    def _claim(self, capability: Capability) -> tuple[bool, bool, str]:
        role = capability.route.role
        return role in BUILT_IN_ROLES, (role, capability.name) in self._offering, role

    def capability(self, name: str) -> Capability:
        if name not in self.known and name in OWNERS and not self.has_agent(OWNERS[name]):
            absent = f"no {OWNERS[name]} agent has joined to offer '{name}'; try `covey doctor`"
            raise CoveyError(Code.NO_AGENT, absent)
        if name not in self.known:
            hint = did_you_mean(name, self.known)
            raise CoveyError(Code.UNKNOWN_CAPABILITY, f"unknown capability '{name}'{hint}")
        return self.known[name]

    def available(self) -> dict[str, Capability]:
        """What a live agent offers, or a built-in role that is only being restarted."""
        return {
            name: capability
            for name, capability in sorted(self.known.items())
            if self.is_served(name)
            or ((role := capability.route.role) in BUILT_IN_ROLES and role not in self._by_role)
        }

    def candidates(
        self, role: str, name: str, agent: str | None = None, labels: Mapping[str, str] = {}
    ) -> list[AgentCard]:
        return [
            card
            for card in self._offering.get((role, name), [])
            if agent in (None, card.id)
            and all(k in card.labels and v in ("", card.labels[k]) for k, v in labels.items())
        ]

    def is_served(self, name: str) -> bool:
        return name in self.known and (self.known[name].route.role, name) in self._offering

    def has_agent(self, role: str) -> bool:
        """One that is draining counts: it may be finishing the very call that is asked about."""
        return any(card.role == role for card in self.agents)

    def must_pin(self, task: Task) -> bool:
        """Whether the role's shared queue could give the task to an agent that cannot run it."""
        role = task.route.role
        able = self._offering.get((role, task.capability), ())
        return bool(task.agent or task.labels) or len(able) != len(self._by_role.get(role, ()))

    def slots(self, route: Route) -> int:
        cards = self._by_role.get(route.role, [])
        return sum(card.lanes[route.lane].slots for card in cards if route.lane in card.lanes)
