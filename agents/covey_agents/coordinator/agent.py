"""The coordinator agent."""

from covey_agents.config.settings import Settings
from covey_agents.coordinator.archiving import archive_ended_goals
from covey_agents.coordinator.goals import Goals
from covey_agents.coordinator.merging import Change, merge_changes
from covey_agents.workspace.ledger import pin
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.outcome import Outcome


def build(settings: Settings) -> Agent:
    agent = Agent("coordinator")
    trees = Trees(Store.at(settings.home))

    @agent.capability(effect="read", lane="control", delegates=True, tool=False)
    async def merge(ctx: Context, changes: list[Change]) -> list[str]:
        """Merge the changes of other steps into this tree."""
        return await merge_changes(ctx, trees, changes)

    def keep_patch(outcome: Outcome) -> None:
        if outcome.base:
            pin(trees.store, outcome.id, outcome.base, outcome.tree or outcome.base)

    agent.background(lambda bus: Goals(agent, bus, keep_patch).serve())
    agent.background(lambda bus: archive_ended_goals(bus, agent.id, settings.bus.archive_after))
    agent.on_idle(trees.store.forget)
    return agent
