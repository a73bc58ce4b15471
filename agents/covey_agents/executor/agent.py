"""The executor: files and commands on a snapshot."""

from covey_agents.config.settings import Settings
from covey_agents.executor import files, rename, shell
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent


def build(settings: Settings) -> Agent:
    agent, trees = Agent("executor"), Trees(Store.at(settings.home))
    files.register(agent, trees)
    rename.register(agent, trees)
    shell.register(agent, settings, trees)
    rename.register(agent, settings, trees)
    agent.on_idle(trees.store.forget)
    return agent
