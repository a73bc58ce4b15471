"""Run one built-in agent in the foreground."""

import asyncio
import os
import socket
from importlib import import_module

import click

from covey.cli.connection import connect
from covey.cli.subcommand import subcommand
from covey_agents.config.load import load_settings
from covey_protocol.capability import BUILT_IN_ROLES
from covey_protocol.errors import Code, CoveyError

# Replaced after an upgrade, a local agent finishes even a long step.
SUPERVISED_DRAIN_SECONDS = 3600


@subcommand
@click.argument("role", type=click.Choice(BUILT_IN_ROLES), metavar="ROLE")
@click.option("--credentials", metavar="FILE", help="Join the cluster that this file is for.")
@click.option(
    "--label", "labels", multiple=True, metavar="KEY[=VALUE]", help="For steps to ask for."
)
@click.option("--concurrency", type=click.IntRange(1), help="Calls at once, in each lane.")
@click.option("--probe", is_flag=True, help="Only check that one is alive on this host.")
@click.option("--supervised", is_flag=True, hidden=True)
def command(
    role: str,
    credentials: str | None,
    labels: tuple[str, ...],
    concurrency: int | None,
    probe: bool,
    supervised: bool,
) -> None:
    """Run one built-in agent in the foreground.

    ROLE is coordinator, planner, reasoning, search, indexer or executor.
    """
    if credentials:
        os.environ["COVEY_CREDENTIALS"] = credentials
    if probe:
        return asyncio.run(_probe(role))
    from covey.cli.foreground import run_in_foreground

    # numpy's threads are slow to start, and only spin on matrices as small as ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    settings = load_settings()
    agent = import_module(f"covey_agents.{role}.agent").build(settings)
    agent.labels |= dict(label.partition("=")[::2] for label in labels)
    if concurrency:
        agent.slots = dict.fromkeys(agent.slots, concurrency)
    if supervised:
        agent.drain_seconds = SUPERVISED_DRAIN_SECONDS
    elif role == "reasoning" and settings.model.name:
        # Tells clients that name no model that there is one.
        agent.labels["model"] = settings.model.name
    return run_in_foreground(agent, settings, supervised)


async def _probe(role: str) -> None:
    host = socket.gethostname()
    async with connect() as client:
        if not any((card.role, card.host) == (role, host) for card in await client.agents()):
            raise CoveyError(Code.NO_AGENT, f"no {role} agent is alive on {host}")
