"""The executor: files and commands on a snapshot."""

import asyncio
from pathlib import Path

import structlog

from covey_agents.config.settings import Settings
from covey_agents.executor import files, rename, shell
from covey_agents.workspace.collect import collect
from covey_agents.workspace.guard import guard_paths
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_protocol.errors import CoveyError

log = structlog.get_logger()


def build(settings: Settings) -> Agent:
    agent, trees = Agent("executor"), Trees(Store.at(settings.home))
    guard_paths(agent, trees)
    files.register(agent, trees)
    shell.register(agent, settings, trees)
    rename.register(agent, trees)
    agent.on_idle(lambda: asyncio.to_thread(_collect, settings.home))
    agent.on_idle(trees.store.forget)
    return agent


def _collect(home: Path) -> None:
    try:
        collect(home)
    except CoveyError as error:
        log.warning("collection failed", error=error.message)
