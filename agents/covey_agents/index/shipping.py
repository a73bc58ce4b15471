"""Move indexes between machines that share no disk. A segment travels once, as blobs."""

import asyncio
import re
import zlib

import msgspec

from covey_agents.index.shelf import FORMAT, Manifest, Shelf
from covey_agents.workspace.disk import io_errors
from covey_bus.bus import Bus
from covey_protocol.errors import Code, CoveyError

_BUCKET = "indexes"
_PIECE_BYTES = 16 << 20
_SEGMENT_NAME = re.compile(r"[0-9a-f]{32}\.segment")


class _Shipment(msgspec.Struct, frozen=True):
    manifest: Manifest
    pieces: dict[str, list[str]]
    """The digests of each segment's compressed pieces."""


async def share(bus: Bus, shelf: Shelf, tree: str) -> None:
    if not bus.shared or (manifest := shelf.manifest(tree)) is None:
        return
    pieces = {each.segment: await _upload(bus, shelf, each.segment) for each in manifest.slices}
    shipment = msgspec.json.encode(_Shipment(manifest, pieces))
    await bus.bucket(_BUCKET).put(_key(tree), shipment)


async def fetch(bus: Bus, shelf: Shelf, tree: str) -> None:
    """Puts the tree's index on the shelf, if the bus has it."""
    if not bus.shared or shelf.manifest(tree):
        return
    bucket = bus.bucket(_BUCKET)
    if not (stored := await bucket.get(_key(tree))):
        return
    shipment = msgspec.json.decode(stored, type=_Shipment)
    for name in (each.segment for each in shipment.manifest.slices):
        if not _SEGMENT_NAME.fullmatch(name):
            raise CoveyError(Code.CORRUPT, f"the index of tree {tree} names a bad segment")
        try:
            await _download(bus, shelf, name, shipment.pieces[name])
        except CoveyError as error:
            if error.code != Code.NOT_FOUND:
                raise
            # Its blobs have expired. Without this record, an indexer uploads them again.
            await bucket.delete(_key(name))
            return
    with io_errors("write the index"):
        shelf.put_manifest(tree, shipment.manifest)


async def _upload(bus: Bus, shelf: Shelf, name: str) -> list[str]:
    bucket = bus.bucket(_BUCKET)
    if known := await bucket.renew(_key(name)):
        return msgspec.json.decode(known, type=list[str])
    digests = []
    with (shelf.folder / name).open("rb") as file:
        while piece := file.read(_PIECE_BYTES):
            digests.append(await bus.blobs.put(await asyncio.to_thread(zlib.compress, piece, 1)))
    await bucket.put(_key(name), msgspec.json.encode(digests))
    return digests


async def _download(bus: Bus, shelf: Shelf, name: str, digests: list[str]) -> None:
    if shelf.segment(name):
        return
    with io_errors("write the index"), shelf.writing(name) as out:
        for digest in digests:
            out.write(await asyncio.to_thread(zlib.decompress, await bus.blobs.get(digest)))


def _key(name: str) -> str:
    return f"v{FORMAT}.{name}"
