"""Bytes too big for a message, named by their hash, in the NATS object store."""

import asyncio
import io
import secrets
import time
from base64 import urlsafe_b64encode
from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import TypeVar

import msgspec
import nats.errors
import nats.js.errors
from nats.js.api import ObjectInfo
from nats.js.object_store import ObjectStore

from covey_bus.connection import Connection
from covey_bus.layout import BLOBS
from covey_bus.stream import Stream
from covey_protocol.errors import Code, CoveyError

MAX_BLOB_BYTES = 1 << 30
SLOWEST_BYTES_PER_SECOND = 1 << 20
CHUNK_BYTES = 128 << 10

T = TypeVar("T")


class Blobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stream = Stream(connection, f"OBJ_{BLOBS}")
        jetstream = connection.nats.jetstream()
        self._store = ObjectStore(BLOBS, f"OBJ_{BLOBS}", jetstream)

    async def put(self, data: bytes) -> str:
        if len(data) > MAX_BLOB_BYTES:
            raise CoveyError(
                Code.TOO_LARGE, f"{len(data)} bytes is over the limit of {MAX_BLOB_BYTES} a blob"
            )
        digest = sha256(data).hexdigest()

        async def upload() -> None:
            if await self._info(digest) is None:
                await self._upload(digest, data)

        await self._persistently(upload)
        return digest

    async def get(self, digest: str) -> bytes:
        async def download() -> bytes:
            info = await self._info(digest)
            if info is None:
                raise CoveyError(Code.NOT_FOUND, f"blob {digest[:12]} is not on the bus")
            if self._connection.is_clustered:
                chunks = await self._stream.scan(f"$O.{BLOBS}.C.{info.nuid}")
                return b"".join(chunk.data for chunk in chunks)
            # Without `writeinto`, the library takes time quadratic in the size.
            buffer = io.BytesIO()
            async with asyncio.timeout(10 + (info.size or 0) / SLOWEST_BYTES_PER_SECOND):
                await self._store.get(digest, writeinto=buffer)
            return buffer.getvalue()

        data = await self._persistently(download)
        if sha256(data).hexdigest() != digest:
            raise CoveyError(Code.CORRUPT, f"blob {digest[:12]} does not match its hash")
        return data

    async def _upload(self, digest: str, data: bytes) -> None:
        """The library's own purges after a failure, which can cost a 2.9 replica every blob."""
        nuid, starts = secrets.token_hex(11), range(0, len(data), CHUNK_BYTES)
        for start in starts:
            once = {"Nats-Msg-Id": f"{nuid}-{start}"}
            chunk = data[start : start + CHUNK_BYTES]
            await self._connection.ask(f"$O.{BLOBS}.C.{nuid}", chunk, once)
        info = {
            "name": digest,
            "bucket": BLOBS,
            "nuid": nuid,
            "size": len(data),
            "chunks": len(starts),
            "digest": f"SHA-256={urlsafe_b64encode(bytes.fromhex(digest)).decode()}",
        }
        name = urlsafe_b64encode(digest.encode()).decode()
        await self._connection.ask(f"$O.{BLOBS}.M.{name}", msgspec.json.encode(info))

    async def _info(self, digest: str) -> ObjectInfo | None:
        try:
            return await self._store.get_info(digest)
        except nats.js.errors.NotFoundError:
            return None

    async def _persistently(self, attempt: Callable[[], Awaitable[T]]) -> T:
        deadline = time.monotonic() + self._connection.patience
        while True:
            try:
                return await attempt()
            except nats.js.errors.DigestMismatchError:
                raise CoveyError(Code.CORRUPT, "a blob does not match its hash") from None
            except (TimeoutError, nats.errors.Error):
                if self._connection.nats.is_closed or time.monotonic() > deadline:
                    raise self._connection.unavailable() from None
                await asyncio.sleep(0.25)
