"""Where the logs of finished runs are kept, since the server holds each live subject in memory."""

import zlib
from base64 import b64decode, b64encode

import msgspec

from covey_bus.blobs import Blobs
from covey_bus.bucket import Bucket
from covey_protocol.facts import VERSION, check_version

Record = tuple[str, bytes]
MAX_INLINE_BYTES = 8 << 10


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """One run's log, as zlib over a MessagePack list of subjects and messages."""

    v: int
    digest: str | None = None
    inline: str | None = None


class Archive:
    def __init__(self, bucket: Bucket, blobs: Blobs) -> None:
        self._bucket, self._blobs = bucket, blobs

    async def parts(self, goal: str) -> list[Part]:
        """One for each archived run: the tombstone that keeps it from starting again."""
        stored = await self._bucket.get(goal)
        return msgspec.json.decode(stored, type=list[Part]) if stored else []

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
        if len(parts := await self.parts(goal)) != run:
            return
        data = zlib.compress(msgspec.msgpack.encode(records), 1)
        if len(data) <= MAX_INLINE_BYTES:
            part = Part(VERSION, inline=b64encode(data).decode())
        else:
            part = Part(VERSION, digest=await self._blobs.put(data))
        await self._bucket.put(goal, msgspec.json.encode([*parts, part]))
