"""A `Client` for a process that outlives changes: to the settings, or to the stack itself."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

from covey.client import Client
from covey.discovery import Announce
from covey_agents.config.load import user_config_file
from covey_agents.workspace.snapshot import find_root


class LastingClient:
    def __init__(self, repo: str | Path, announce: Announce) -> None:
        self.root, self._announce = find_root(Path(repo)), announce
        self._files = (user_config_file(), self.root / "covey.toml")
        self._current: tuple[Client, list[object]] | None = None
        self._opened = AsyncExitStack()
        self._opening = asyncio.Lock()

    async def __aenter__(self) -> Self:
        await self.get()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.aclose()

    async def get(self) -> Client:
        """One that is connected, and has the settings as they are now."""
        async with self._opening:
            versions = list(map(_version_of, self._files))
            if self._current and not self._current[0].bus.connection.nats.is_connected:
                self._current = None
                await self._opened.aclose()
            if self._current is None or self._current[1] != versions:
                # The one before stays open, for the calls that are using it.
                client = Client(self.root, announce=self._announce)
                self._current = await self._opened.enter_async_context(client), versions
            return self._current[0]


def _version_of(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size
