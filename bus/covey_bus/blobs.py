"""Bytes too big for a message, named by their hash, in the NATS object store."""

import secrets
import time
from base64 import urlsafe_b64encode
from collections.abc import Container
from contextlib import suppress
from hashlib import sha256

import msgspec

from covey_bus.connection import Connection
from covey_bus.cursor import Stored
from covey_bus.layout import BLOBS, REUSE_SECONDS
from covey_bus.stream import Stream
from covey_protocol.errors import Code, CoveyError

MAX_BLOB_BYTES = 1 << 30
CHUNK_BYTES = 128 << 10
STREAM, CHUNKS, UPLOADS = f"OBJ_{BLOBS}", f"$O.{BLOBS}.C", f"$O.{BLOBS}.M"


class _Upload(msgspec.Struct, frozen=True):
    """The object store's own record of an object. Its chunks are on the subject `nuid`."""

    name: str
    nuid: str
    size: int = 0
    chunks: int = 0
    digest: str = ""
    bucket: str = BLOBS


class Blobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stream = Stream(connection, STREAM)

    async def put(self, data: bytes) -> str:
        if len(data) > MAX_BLOB_BYTES:
            raise CoveyError(
                Code.TOO_LARGE, f"{len(data)} bytes is over the limit of {MAX_BLOB_BYTES} a blob"
            )
        digest = sha256(data).hexdigest()
        stored = await self._stream.last(_subject_of(digest))
        if stored is None or time.time() - stored.at > REUSE_SECONDS:
            await self._upload(digest, data)
        return digest

    async def get(self, digest: str) -> bytes:
        stored = await self._stream.last(_subject_of(digest))
        if stored is None or (upload := _upload_in(stored)) is None:
            raise CoveyError(Code.NOT_FOUND, f"blob {digest[:12]} is not on the bus")
        chunks = await self._stream.scan(f"{CHUNKS}.{upload.nuid}", limit=upload.chunks)
        data = b"".join(chunk.data for chunk in chunks)
        if sha256(data).hexdigest() != digest:
            raise CoveyError(Code.CORRUPT, f"blob {digest[:12]} does not match its hash")
        return data

    async def collect(self, needed: Container[str], before: float) -> None:
        """Removes what was written before that time, but for one copy of each needed blob."""
        kept: set[str] = set()
        copied: set[str] = set()
        for stored in reversed(await self._stream.scan(f"{UPLOADS}.>")):
            upload = _upload_in(stored)
            if upload and stored.at >= before:
                kept.add(f"{CHUNKS}.{upload.nuid}")
            elif upload and upload.name in needed and stored.subject not in copied:
                kept.add(f"{CHUNKS}.{upload.nuid}")
                copied.add(stored.subject)
            else:
                await self._stream.delete(stored.sequence)
        # This finds the chunks of uploads that were cut short too.
        for subject in {*await self._stream.subjects(f"{CHUNKS}.>")} - kept:
            if (last := await self._stream.last(subject)) and last.at < before:
                await self._stream.purge_through(last)

    async def _upload(self, digest: str, data: bytes) -> None:
        """Unlike the library's, it outlasts a server's restart, and needs no right to purge."""
        nuid, starts = secrets.token_hex(11), range(0, len(data), CHUNK_BYTES)
        for start in starts:
            once = {"Nats-Msg-Id": f"{nuid}-{start}"}
            await self._connection.ask(f"{CHUNKS}.{nuid}", data[start : start + CHUNK_BYTES], once)
        checksum = f"SHA-256={urlsafe_b64encode(bytes.fromhex(digest)).decode()}"
        upload = _Upload(digest, nuid, len(data), len(starts), checksum)
        await self._connection.ask(_subject_of(digest), msgspec.json.encode(upload))


def _subject_of(digest: str) -> str:
    return f"{UPLOADS}.{urlsafe_b64encode(digest.encode()).decode()}"


def _upload_in(stored: Stored) -> _Upload | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(stored.data, type=_Upload)
    return None
