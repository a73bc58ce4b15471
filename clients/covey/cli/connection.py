"""A command's client, and the goal that it names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click

from covey.cli.approvals import ask_on_terminal
from covey.cli.output import is_interactive, say
from covey.cli.shared_options import named_repo
from covey.client import Client
from covey.goal import Goal

LAST = "last"

goal_argument = click.argument("goal_id", metavar="ID")


def connect(repo: str | None = None) -> Client:
    """For `async with`. It asks for approvals on the terminal, if there is one."""
    return Client(repo, approver=ask_on_terminal if is_interactive() else None, announce=say)


def connect_for(goal_id: str) -> Client:
    """An id means the same in every folder, but `last` needs the repository."""
    return connect(named_repo() or "." if goal_id == LAST else None)


async def find_goal(client: Client, goal_id: str) -> Goal:
    return await (client.last_goal() if goal_id == LAST else client.goal(goal_id))


@asynccontextmanager
async def open_goal(goal_id: str) -> AsyncIterator[Goal]:
    async with connect_for(goal_id) as client:
        yield await find_goal(client, goal_id)
