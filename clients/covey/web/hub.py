"""What the routes share: the bus, the list of goals, and the repositories that may be used."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

from cachetools import LRUCache
from fastapi import Depends, Request

from covey.client import Client
from covey.discovery import Announce
from covey.goal import Goal
from covey.lasting.client import LastingClient
from covey.web.goal_list import GoalList
from covey_protocol.errors import Code, CoveyError
from covey_protocol.state import GoalState

RETRY_SECONDS = 2
KEPT_STATES = 8


class Hub:
    def __init__(self, roots: Sequence[Path], announce: Announce) -> None:
        self.roots = list(dict.fromkeys(roots))
        self.goals = GoalList()
        self.followed: dict[str, GoalState] = {}
        """The goals that a reader is following, whose logs need not be read again."""
        self.stopping = asyncio.Event()
        self.clients = {root: LastingClient(root, announce) for root in (None, *self.roots)}
        """By repository. None is for what needs no files."""
        self._listing: tuple[Client, asyncio.Task[None]] | None = None
        self._joining = asyncio.Lock()
        self._ended: LRUCache[tuple[str, int], GoalState] = LRUCache(KEPT_STATES)

    async def __aenter__(self) -> Self:
        await self.client()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._stop_listing()
        for clients in self.clients.values():
            await clients.close()

    async def client(self) -> Client:
        """For what needs no repository. It also keeps `goals` current."""
        async with self._joining:
            client = await self.clients[None].get()
            if self._listing is None or self._listing[0] is not client:
                await self._stop_listing()
                self.goals.load(await client.goals())
                self._listing = client, asyncio.create_task(self._keep_listing(client))
        return client

    def root(self, repo: str | None) -> Path:
        """A served repository, by its path or its folder's name. The disk is never consulted."""
        if not self.roots:
            raise CoveyError(Code.FORBIDDEN_PATH, "this server was started without a repository")
        named = [root for root in self.roots if not repo or repo.rstrip("/") in _names(root)]
        if len(named) == 1:
            return named[0]
        served = ", ".join(map(str, named or self.roots))
        if named:
            raise CoveyError(Code.INVALID_INPUT, f"name one of these as `repo`: {served}")
        raise CoveyError(Code.FORBIDDEN_PATH, f"this server works only in {served}")

    async def state(self, goal: Goal) -> GoalState:
        state = self._ended.get((goal.id, goal.run)) or await goal.state()
        if state.end:
            self._ended[goal.id, state.goal.run] = state
        return state

    async def _keep_listing(self, client: Client) -> None:
        while True:
            with suppress(CoveyError):
                async for summary in client.watch():
                    self.goals.update(summary)
            await asyncio.sleep(RETRY_SECONDS)

    async def _stop_listing(self) -> None:
        if self._listing:
            (_, task), self._listing = self._listing, None
            task.cancel()
            await asyncio.wait([task], timeout=RETRY_SECONDS)


def _names(root: Path) -> tuple[str, str]:
    return str(root), root.name


async def _hub(request: Request) -> Hub:
    hub: Hub = request.app.state.hub
    return hub


TheHub = Annotated[Hub, Depends(_hub)]


async def _goal(hub: TheHub, goal_id: str) -> Goal:
    return await (await hub.client()).goal(goal_id)


TheGoal = Annotated[Goal, Depends(_goal)]
