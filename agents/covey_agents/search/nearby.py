"""Asks the owner of the vectors what is near a query, and goes on without it if it is slow."""

import asyncio
import time

import msgspec

from covey_agents.config.knowledge import KnowledgeSettings
from covey_agents.index.vectors.owner import Nearest, ask_owner
from covey_agents.index.vectors.spaces import Sort
from covey_bus.context import Context
from covey_protocol.errors import CoveyError

QUERY_WORDS = 48
MOST_PENDING = 16


class Nearby:
    def __init__(self, settings: KnowledgeSettings) -> None:
        self._patience = settings.similarity_wait_ms / 1000
        self._pending: dict[asyncio.Task[Nearest], float] = {}
        self._notices: dict[str | None, str] = {}

    def ask(
        self, ctx: Context, query: str, sorts: list[Sort], wait: bool = False
    ) -> asyncio.Task[Nearest] | None:
        """None if vectors are off, or their owner is late with an earlier answer."""
        if ctx.workspace.embeddings is None:
            return None
        now = time.monotonic()
        late = any(now - asked > self._patience for asked in self._pending.values())
        if (late and not wait) or len(self._pending) >= MOST_PENDING:
            return None
        task = asyncio.create_task(self._request(ctx, query, sorts, wait))
        self._pending[task] = now
        task.add_done_callback(self._pending.pop)
        return task

    async def answer(
        self, ctx: Context, asked: asyncio.Task[Nearest] | None, seconds: float | None = None
    ) -> Nearest:
        if asked is None:
            return Nearest()
        await asyncio.wait([asked], timeout=seconds or self._patience)
        if notice := self._notices.pop(ctx.workspace.embeddings, None):
            ctx.progress(f"note: {notice}")
        return asked.result() if asked.done() else Nearest()

    async def _request(self, ctx: Context, query: str, sorts: list[Sort], wait: bool) -> Nearest:
        opening = " ".join(query[:1000].split()[:QUERY_WORDS])
        try:
            reply = await ask_owner(ctx, "similar", query=opening, sorts=sorts, wait=wait)
        except CoveyError:
            return Nearest()
        nearest = msgspec.convert(reply, Nearest)
        if nearest.notice:
            # Kept for the next caller, if this one has stopped waiting.
            self._notices[ctx.workspace.embeddings] = nearest.notice
        return nearest
