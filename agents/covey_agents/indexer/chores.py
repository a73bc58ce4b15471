"""Work on vectors that nobody waits for. A failure is told once, and not tried again soon."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any

import structlog

from covey_protocol.errors import Code, CoveyError

log = structlog.get_logger()

RETRY_SECONDS = 1800
CONTESTED_SECONDS = 10


class Chores:
    """Those of one embedding model."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[None]] = {}
        self._failing = False
        self._notice: str | None = None
        self._resume_at = 0.0

    @property
    def paused(self) -> bool:
        return time.monotonic() < self._resume_at

    def start(self, name: Hashable, job: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Does nothing if a chore of this name is running."""
        if name not in self._running and not self.paused:
            self._running[name] = task = asyncio.create_task(self._run(job))
            task.add_done_callback(lambda _: self._running.pop(name))

    async def wait_for(self, name: Hashable) -> None:
        if task := self._running.get(name):
            await asyncio.wait([task])

    async def stop(self, name: Hashable) -> None:
        if task := self._running.get(name):
            task.cancel()
            await asyncio.wait([task])

    def failed(self, error: CoveyError, told: bool = False) -> None:
        if error.code == Code.CONFLICT:
            # Another indexer has yet to let go of the shard.
            self._resume_at = time.monotonic() + CONTESTED_SECONDS
            return
        self._resume_at = time.monotonic() + RETRY_SECONDS
        if not self._failing:
            log.warning("vectors are unavailable", cause=str(error))
            self._notice = None if told else f"searching without vectors: {error}"
        self._failing = True

    def recovered(self) -> None:
        self._failing, self._notice, self._resume_at = False, None, 0.0

    def take_notice(self) -> str | None:
        notice, self._notice = self._notice, None
        return notice

    async def _run(self, job: Callable[[], Coroutine[Any, Any, None]]) -> None:
        try:
            await job()
        except CoveyError as error:
            self.failed(error)
