"""What the routes share: the bus, the list of goals, and the repositories that may be used."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Annotated, Self

from cachetools import LRUCache
from fastapi import Depends, Request

from covey.client import Client
from covey.discovery import Announce
from covey.goal import Goal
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
        self._announce = announce
        self._held = AsyncExitStack()
        self._joining = asyncio.Lock()
        self._ended: LRUCache[tuple[str, int], GoalState] = LRUCache(KEPT_STATES)

    async def __aenter__(self) -> Self:
        await self._join()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._held.aclose()

    @property
    def connected(self) -> bool:
        return self._client.bus.connection.nats.is_connected

    async def client(self) -> Client:
        """For what needs no repository."""
        async with self._joining:
            # A shared bus comes back where it was. A local stack, once stopped, does not.
            if not self.connected and not self._client.bus.shared:
                await self.close()
                await self._join()
        return self._client

    def client_in(self, root: Path | None) -> Client:
        """For `async with`. Like a command, it sees the files and settings as they are now."""
        return Client(root, announce=self._announce)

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

    async def _join(self) -> None:
        async with AsyncExitStack() as held:
            client = await held.enter_async_context(self.client_in(None))
            self.goals.load(await client.goals())
            held.push_async_callback(_stop, asyncio.create_task(self._follow(client)))
            self._client, self._held = client, held.pop_all()

    async def _follow(self, client: Client) -> None:
        while True:
            with suppress(CoveyError):
                async for summary in client.watch():
                    self.goals.update(summary)
            await asyncio.sleep(RETRY_SECONDS)


async def _stop(task: asyncio.Task[None]) -> None:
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
