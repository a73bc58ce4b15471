"""The coordinator agent."""

from functools import partial

from covey_agents.config.settings import Settings
from covey_agents.coordinator.archiving import archive_ended_goals
from covey_agents.coordinator.goals import Goals
from covey_agents.coordinator.merging import Change, merge_changes
from covey_agents.workspace.ledger import pin
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_bus.collector import collect_daily
from covey_bus.context import Context


def build(settings: Settings) -> Agent:
    agent = Agent("coordinator")
    trees = Trees(Store.at(settings.home))

    @agent.capability(effect="read", lane="control", delegates=True, tool=False)
    async def merge(ctx: Context, changes: list[Change]) -> list[str]:
        """Merge the changes of other steps into this tree."""
        return await merge_changes(ctx, trees, changes)

    agent.background(lambda bus: Goals(agent, bus, partial(pin, trees.store)).serve())
    agent.background(lambda bus: archive_ended_goals(bus, agent.id, settings.bus.archive_after))
    agent.background(collect_daily)
    agent.on_idle(trees.store.forget)
    return agent
