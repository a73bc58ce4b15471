"""A `Client` for a process that outlives changes: to the files, the settings or the stack."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

from covey.client import Client
from covey.discovery import Announce
from covey.lasting.freshness import Freshness
from covey_agents.config.load import user_config_file
from covey_agents.workspace.stamps import stamp_of


class LastingClient:
    def __init__(self, root: Path | None, announce: Announce) -> None:
        """It connects on first use, which entering it is."""
        self.root, self.announce = root, announce
        self._settings_files = [user_config_file(), *([root / "covey.toml"] if root else [])]
        self._settings_stamps: list[int | None] = []
        self._client: Client | None = None
        self._model: str | None = None
        self._freshness: Freshness | None = None
        self._opened = AsyncExitStack()
        self._opening = asyncio.Lock()

    async def __aenter__(self) -> Self:
        await self.get()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._freshness:
            self._freshness.close()
        await self._opened.aclose()

    @property
    def is_connected(self) -> bool:
        return self._client is not None and self._client.bus.connection.nats.is_connected

    async def get(self) -> Client:
        """One that is connected, and has the settings as they are now."""
        async with self._opening:
            # A shared bus comes back where it was. A local stack, once stopped, does not.
            if self._client and not self._client.bus.shared and not self.is_connected:
                self._client = None
                await self._opened.aclose()
            stamps = list(map(_stamp, self._settings_files))
            if self._client is None or stamps != self._settings_stamps:
                # The one before stays open, for the calls that are using it.
                self._client, self._settings_stamps = await self._open(), stamps
            return self._client

    async def refreshed(self) -> Client:
        """Like `get`, and its calls see the files as they are now."""
        client = await self.get()
        if self.root:
            self._freshness = self._freshness or Freshness(self.root)
            await self._freshness.refresh(client)
        return client

    async def use_model(self, name: str) -> None:
        """From now on, whatever the settings come to say."""
        (await self.get()).use_model(name)
        self._model = name

    async def _open(self) -> Client:
        client = Client(self.root, announce=self.announce)
        if self._model:
            client.use_model(self._model)
        return await self._opened.enter_async_context(client)


def _stamp(path: Path) -> int | None:
    """It follows links, since a config file is often one."""
    try:
        return stamp_of(path.stat())
    except OSError:
        return None
