"""Keeps a client's snapshot current without looking at every file before every call.

Where the files cannot be watched, each call takes a snapshot.
"""

import asyncio
import sys
import time
from contextlib import suppress
from pathlib import Path

from covey.client import Client
from covey.lasting.watch import Watch
from covey_agents.workspace.snapshot import last_record

# A snapshot also renews its tree's lease in the store.
TRUSTED_SECONDS = 300


class Freshness:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._watch: Watch | None = None
        if sys.platform == "linux":
            with suppress(OSError):
                self._watch = Watch(root)
        self._client: Client | None = None
        self._trusted_until = 0.0
        self._refreshing = asyncio.Lock()

    async def refresh(self, client: Client) -> None:
        """Returns once `client` has the files as they were when this was called, or later."""
        # A snapshot's thread cannot be stopped, so a caller that gives up must not free the lock.
        await asyncio.shield(self._refresh(client))

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch = None

    async def _refresh(self, client: Client) -> None:
        async with self._refreshing:
            quiet = self._watch is not None and self._watch.was_quiet()
            trusted = client is self._client and time.monotonic() < self._trusted_until
            # `covey gc --now` takes even a tree that is in use.
            if quiet and trusted and client.tree and client.trees.store.renew(client.tree):
                return
            self._trusted_until = 0
            await client.refresh()
            try:
                if await asyncio.to_thread(self._is_watched, client):
                    self._client, self._trusted_until = client, time.monotonic() + TRUSTED_SECONDS
            except OSError:
                self.close()

    def _is_watched(self, client: Client) -> bool:
        """Whether all that the snapshot depends on was being watched when it was taken."""
        if (watch := self._watch) is None:
            return False
        record = last_record(client.trees.store, self._root)
        return not watch.extend_to(record.layout) and record.tree == client.tree
