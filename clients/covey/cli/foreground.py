"""Runs an agent as this process."""

from contextlib import nullcontext

from covey.agent import run_agent
from covey.cli.output import say
from covey.discovery import bus_address
from covey.local.files import StackFiles
from covey_agents.config.settings import Settings
from covey_bus.agent import Agent


def run_in_foreground(agent: Agent, settings: Settings, supervised: bool) -> None:
    """One that the local stack started joins that stack, and must not keep it from exiting."""
    own = StackFiles(settings.home).read().address
    with nullcontext(own) if supervised else bus_address(settings, say) as address:
        run_agent(agent, settings, address)
