"""A bucket with a key for every goal ever run, which costs the server no more memory with time.

The server holds each key in memory. So the oldest entries are bound into volumes: blobs, which the
`volumes` bucket lists with the keys that each one has.
"""

import zlib
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

import msgspec

from covey_bus.blobs import Blobs
from covey_bus.bucket import Bucket
from covey_bus.connection import Connection
from covey_bus.cursor import Stored
from covey_protocol.facts import VERSION, check_version

RECENT_ENTRIES = 1000
VOLUME_ENTRIES = 500


class Volume(msgspec.Struct, frozen=True):
    """Its blob is zlib over a MessagePack map of keys to values."""

    v: int
    digest: str
    until: int
    """The sequence of its last entry. Of two volumes with one key, the later has the value."""
    keys: list[str]


class GrowingBucket(Bucket):
    def __init__(self, connection: Connection, name: str, blobs: Blobs) -> None:
        super().__init__(connection, name)
        self._blobs, self._catalog = blobs, Bucket(connection, "volumes")

    async def get(self, key: str) -> bytes | None:
        # In this order, since an entry is in a volume before it leaves the bucket.
        return await self.recent(key) or (await self._older(key.__eq__)).get(key)

    async def recent(self, key: str) -> bytes | None:
        """Enough for a key that cannot have been written a thousand goals ago."""
        return await super().get(key)

    async def items(self, prefix: str = "") -> dict[str, bytes]:
        recent = await super().items(prefix)
        return await self._older(lambda key: key.startswith(prefix)) | recent

    async def watch(self, key: str | None = None) -> AsyncGenerator[dict[str, bytes], None]:
        async with aclosing(super().watch(key)) as changes:
            recent = await anext(changes)
            older = {} if key in recent else await self._older(lambda other: key in (None, other))
            yield older | recent
            async for changed in changes:
                yield changed

    async def volumes(self) -> list[Volume]:
        """Oldest first."""
        listed = await self._catalog.items(f"{self._name}.")
        volumes = (msgspec.json.decode(value, type=Volume) for value in listed.values())
        return sorted(volumes, key=lambda volume: volume.until)

    async def pages(self) -> AsyncGenerator[dict[str, bytes], None]:
        """Every entry, and earlier values of some, without holding them all at once."""
        yield await super().items()
        for volume in await self.volumes():
            yield await self._open(volume)

    async def binding(self) -> AsyncGenerator[None, None]:
        """Each step binds the entries that are due.

        Two at once are harmless: the same entries would only be in two volumes.
        """
        async with aclosing(self._stream.pages(VOLUME_ENTRIES)) as pages:
            while True:
                is_due = (await self._stream.extent()).messages >= RECENT_ENTRIES + VOLUME_ENTRIES
                if is_due and (oldest := await anext(pages)):
                    await self._bind(oldest)
                else:
                    yield

    async def _bind(self, oldest: list[Stored]) -> None:
        entries = self._entries(oldest)
        digest = await self._blobs.put(zlib.compress(msgspec.msgpack.encode(entries), 1))
        volume = Volume(VERSION, digest, oldest[-1].sequence, list(entries))
        await self._catalog.put(f"{self._name}.{digest}", msgspec.json.encode(volume))
        # After a purge with no filter, server 2.9 would reread a file for each later write.
        await self._stream.purge_through(oldest[-1], self._subject(">"))

    async def _older(self, wanted: Callable[[str], bool]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for volume in await self.volumes():
            if keys := list(filter(wanted, volume.keys)):
                entries = await self._open(volume)
                found |= {key: entries[key] for key in keys}
        return found

    async def _open(self, volume: Volume) -> dict[str, bytes]:
        check_version(volume.v)
        data = zlib.decompress(await self._blobs.get(volume.digest))
        return msgspec.msgpack.decode(data, type=dict[str, bytes])
