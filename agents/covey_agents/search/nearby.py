"""Asks the owner of the vectors what is near a query, and goes on without it if it is slow."""

import asyncio
import math
import time

import msgspec

from covey_agents.config.knowledge import KnowledgeSettings
from covey_agents.index.vectors.owner import Nearest, ask_owner
from covey_agents.index.vectors.signal import bonuses, opening
from covey_agents.index.vectors.spaces import Sort
from covey_agents.index.view import TreeIndex
from covey_bus.context import Context
from covey_protocol.errors import CoveyError

MOST_PENDING = 16
COLD_MODEL_SECONDS = 5


class Nearby:
    def __init__(self, settings: KnowledgeSettings) -> None:
        self._patience = settings.similarity_wait_ms / 1000
        self._pending: dict[asyncio.Task[Nearest], float] = {}
        self._notices: dict[str | None, str] = {}

    async def bonuses(self, ctx: Context, index: TreeIndex, query: str) -> dict[int, float]:
        nearest = await self.about(ctx, query, ["code", "prose"])
        return bonuses(index, nearest.hits.values())

    async def about(
        self, ctx: Context, query: str, sorts: list[Sort], wait: bool = False
    ) -> Nearest:
        """With `wait`, a cold model is given the time to load."""
        if ctx.workspace.embeddings is None or (self._is_behind() and not wait):
            return Nearest()
        asked = asyncio.create_task(self._request(ctx, query, sorts, wait))
        self._pending[asked] = time.monotonic()
        asked.add_done_callback(self._pending.pop)
        await asyncio.wait([asked], timeout=COLD_MODEL_SECONDS if wait else self._patience)
        return asked.result() if asked.done() else Nearest()

    def take_notes(self, ctx: Context) -> list[str]:
        notice = self._notices.pop(ctx.workspace.embeddings, None)
        return [notice] if notice else []

    def announce_notes(self, ctx: Context) -> None:
        for notice in self.take_notes(ctx):
            ctx.progress(f"note: {notice}")

    def _is_behind(self) -> bool:
        oldest = min(self._pending.values(), default=math.inf)
        return len(self._pending) >= MOST_PENDING or time.monotonic() - oldest > self._patience

    async def _request(self, ctx: Context, query: str, sorts: list[Sort], wait: bool) -> Nearest:
        try:
            reply = await ask_owner(ctx, "similar", query=opening(query), sorts=sorts, wait=wait)
        except CoveyError:
            return Nearest()
        nearest = msgspec.convert(reply, Nearest)
        if nearest.notice:
            # Kept for the next caller, if this one has stopped waiting.
            self._notices[ctx.workspace.embeddings] = nearest.notice
        return nearest
