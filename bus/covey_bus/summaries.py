"""Each goal's state in brief, mirrored into KV for anyone to list or watch."""

from collections.abc import AsyncIterator

import msgspec

from covey_bus.volumes import GrowingBucket
from covey_protocol.facts import check_version
from covey_protocol.outcome import GoalSummary


class Summaries:
    def __init__(self, bucket: GrowingBucket) -> None:
        self._bucket = bucket

    async def offer(self, summary: GoalSummary) -> None:
        """Leaves alone one that a coordinator has put."""
        await self._bucket.offer(summary.id, msgspec.json.encode(summary))

    async def put(self, summary: GoalSummary) -> None:
        await self._bucket.put(summary.id, msgspec.json.encode(summary))

    async def starting_with(self, prefix: str) -> list[GoalSummary]:
        return [_decoded(data) for data in (await self._bucket.items(prefix)).values()]

    async def watch(self, goal: str | None) -> AsyncIterator[GoalSummary]:
        async for changes in self._bucket.watch(goal):
            for data in changes.values():
                yield _decoded(data)


def _decoded(data: bytes) -> GoalSummary:
    summary = msgspec.json.decode(data, type=GoalSummary)
    check_version(summary.v)
    return summary
