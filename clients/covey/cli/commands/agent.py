"""Run one built-in agent in the foreground."""

from contextlib import nullcontext
from importlib import import_module

import click

from covey.cli.common import say, subcommand
from covey.discovery import bus_address
from covey.local.files import StackFiles
from covey.logs import configure_logging
from covey_agents.config.load import load_settings
from covey_bus.agent import Agent
from covey_protocol.capability import BUILT_IN_ROLES

# Replaced after an upgrade, a local agent finishes even a long step.
SUPERVISED_DRAIN_SECONDS = 3600


@subcommand
@click.argument("role", type=click.Choice(BUILT_IN_ROLES), metavar="ROLE")
@click.option(
    "--label", "labels", multiple=True, metavar="KEY[=VALUE]", help="For steps to ask for."
)
@click.option("--concurrency", type=click.IntRange(1), help="Calls at once, in each lane.")
@click.option("--supervised", is_flag=True, hidden=True)
def command(role: str, labels: tuple[str, ...], concurrency: int | None, supervised: bool) -> None:
    """Run one built-in agent in the foreground.

    ROLE is coordinator, planner, reasoning, search, indexer or executor.
    """
    settings = load_settings()
    agent: Agent = import_module(f"covey_agents.{role}.agent").build(settings)
    agent.labels |= dict(label.partition("=")[::2] for label in labels)
    if concurrency:
        agent.slots = dict.fromkeys(agent.slots, concurrency)
    if supervised:
        agent.drain_seconds = SUPERVISED_DRAIN_SECONDS
    configure_logging(agent.id)
    own = StackFiles(settings.home).read().address
    with nullcontext(own) if supervised else bus_address(settings, say) as address:
        agent.run_on(address)
