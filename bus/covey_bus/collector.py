"""Removes the blobs that nothing needs, and the records of trees and indexes that name them.

Whatever a stored goal mentions is needed: any JSON string in its log that looks like a hash. So a
plug-in's blobs are safe too. The rest goes once it is old. No lock is taken: see `REUSE_SECONDS`.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

import msgspec

from covey_bus import blobs
from covey_bus.bus import Bus
from covey_bus.cursor import Stored
from covey_bus.layout import KEEP_SECONDS, LOG, bucket_stream
from covey_bus.stream import Stream
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Spilled

PAGE_SIZE = 200
FIRST_PAUSE_SECONDS, PAUSE_SECONDS = 300, 24 * 3600
# A record in these names blobs, and perhaps other records of its bucket.
BUCKETS = ("trees", "indexes")
TREE_OR_BLOB = re.compile(rb'"([0-9a-f]{40}|[0-9a-f]{64})(?=")')


async def collect_daily(bus: Bus) -> None:
    await asyncio.sleep(FIRST_PAUSE_SECONDS)
    while True:
        await collect(bus, before=time.time() - KEEP_SECONDS)
        await asyncio.sleep(PAUSE_SECONDS)


async def collect(bus: Bus, before: float) -> None:
    """Two at once are harmless. If a goal cannot be read, this raises and removes nothing."""
    oldest = await Stream(bus.connection, blobs.STREAM).scan(limit=1)
    if not (oldest and oldest[0].at < before):
        return
    needed = await _named_by_goals(bus)
    for name in BUCKETS:
        needed |= await _prune(Stream(bus.connection, bucket_stream(name)), needed, before)
    await bus.blobs.collect(needed, before)


async def _named_by_goals(bus: Bus) -> set[str]:
    names: set[str] = set()
    # In the order in which a log moves, so that none is missed: live, archived, bound in a volume.
    async for message in _each(Stream(bus.connection, LOG)):
        names |= await _named_by_fact(bus, message.data)
    async for part in bus.archive.all_parts():
        names |= {part.digest} if part.digest else set()
        for _, fact in await bus.archive.read([part]):
            names |= await _named_by_fact(bus, fact)
        await asyncio.sleep(0)  # Goals go on meanwhile.
    for bucket in bus.growing_buckets:
        names |= {volume.digest for volume in await bucket.volumes()}
    return names


async def _named_by_fact(bus: Bus, fact: bytes) -> set[str]:
    try:
        with suppress(msgspec.DecodeError):
            fact += await bus.blobs.get(msgspec.json.decode(fact, type=Spilled).digest)
    except CoveyError as error:
        if error.code != Code.NOT_FOUND:
            raise
    return _names_in(fact)


async def _prune(stream: Stream, needed: set[str], before: float) -> set[str]:
    """Removes the old records that nothing names. Returns what all named, those included.

    What a record names outlasts it by one collection, since the record may be renewed meanwhile,
    or come back if the server crashes.
    """
    # One by one, since a scan skips records when another collector purges one.
    records = await stream.last_of_each(await stream.subjects(">"))
    named = {name for record in records for name in _names_in(record.data)}
    for record in records:
        key = record.subject.split(".", 2)[-1]
        if record.at < before and key not in needed and key not in named:
            await stream.purge_through(record)
    return named


async def _each(stream: Stream) -> AsyncIterator[Stored]:
    end = (await stream.extent()).last_seq
    async with aclosing(stream.pages(PAGE_SIZE)) as pages:
        async for page in pages:
            for message in page:
                yield message
            if not page or page[-1].sequence >= end:
                return


def _names_in(data: bytes) -> set[str]:
    return {name.decode() for name in TREE_OR_BLOB.findall(data)}
