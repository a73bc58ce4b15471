"""Where the logs of finished runs are kept, since the server holds each live subject in memory."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator

import msgspec

from covey_bus.blobs import Blobs
from covey_bus.volumes import GrowingBucket
from covey_protocol.facts import VERSION, check_version

Record = tuple[str, bytes]
MAX_INLINE_BYTES = 8 << 10


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """One run's log, as zlib over a MessagePack list of subjects and messages."""

    v: int
    digest: str | None = None
    inline: str | None = None


class Archive:
    def __init__(self, bucket: GrowingBucket, blobs: Blobs) -> None:
        self._bucket, self._blobs = bucket, blobs

    async def parts(self, goal: str) -> list[Part]:
        """One for each archived run: the tombstone that keeps it from starting again."""
        return _decoded(await self._bucket.get(goal))

    async def recent_parts(self, goal: str) -> list[Part]:
        """Quicker, but blind to a goal that was archived long ago."""
        return _decoded(await self._bucket.recent(goal))

    async def all_parts(self) -> AsyncIterator[Part]:
        async for page in self._bucket.pages():
            for stored in page.values():
                for part in _decoded(stored):
                    yield part

    async def read(self, parts: list[Part]) -> list[Record]:
        records: list[Record] = []
        for part in parts:
            check_version(part.v)
            data = (
                await self._blobs.get(part.digest) if part.digest else b64decode(part.inline or "")
            )
            records += msgspec.msgpack.decode(zlib.decompress(data), type=list[Record])
        return records

    async def add(self, goal: str, run: int, records: list[Record]) -> None:
        """Does nothing if the run is there already."""
        earlier = await self.parts(goal) if run else []
        if len(earlier) == run:
            value = msgspec.json.encode([*earlier, await self._part(records)])
            await (self._bucket.put if run else self._bucket.create)(goal, value)

    async def _part(self, records: list[Record]) -> Part:
        data = zlib.compress(msgspec.msgpack.encode(records), 1)
        if len(data) <= MAX_INLINE_BYTES:
            return Part(VERSION, inline=b64encode(data).decode())
        return Part(VERSION, digest=await self._blobs.put(data))


def _decoded(stored: bytes | None) -> list[Part]:
    return msgspec.json.decode(stored, type=list[Part]) if stored else []
