"""Moves runs that have ended from the live stream to the archive.

Reading or purging one goal by subject costs the server a walk over every live subject, so the
sweeper reads the stream once, in order, and cuts it off from the front.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field

from covey_bus.archive import Archive, Record
from covey_bus.connection import Connection, JetStreamError
from covey_bus.cursor import Stored
from covey_bus.layout import LOG, queue_holding
from covey_bus.stream import Stream, in_batches
from covey_protocol import subjects

PAGE_SIZE = 4000
# A stopped step may still write its result after the goal's end.
STRAGGLER_SECONDS = 3.0
# After this long behind a goal that is still running, messages are deleted one by one.
STUCK_SECONDS = 10.0


@dataclass
class _Run:
    goal: str
    number: int
    records: list[Record] = field(default_factory=list)
    sequences: list[int] = field(default_factory=list)
    ended_at: float | None = None


class Sweeper:
    """Two at once are harmless: a run is in the archive before any of it is removed."""

    def __init__(self, connection: Connection, archive: Archive, after_seconds: float) -> None:
        self._connection, self._archive, self._after = connection, archive, after_seconds
        self._stream = Stream(connection, LOG)
        self._pages, self._cursor = self._stream.pages(PAGE_SIZE), 1
        self._unread: list[Stored] = []
        self._runs: dict[tuple[str, int], _Run] = {}
        self._latest: dict[str, _Run] = {}
        self._garbage: list[tuple[int, float]] = []

    async def sweep(self) -> bool:
        """Whether there is more to do at once."""
        horizon = time.time() - self._after
        self._unread = self._unread or await anext(self._pages)
        full_page = len(self._unread) == PAGE_SIZE
        read_until = self._read(horizon)
        more = full_page and not self._unread
        await self._archive_ended((read_until if more else horizon) - STRAGGLER_SECONDS)
        await self._remove()
        return more

    def _read(self, horizon: float) -> float:
        stored_at = 0.0
        for position, message in enumerate(self._unread):
            sequence, stored_at = message.sequence, message.at
            if stored_at > horizon:
                self._unread = self._unread[position:]
                return stored_at
            self._sort(message, sequence, stored_at)
            self._cursor = sequence + 1
        self._unread = []
        return stored_at

    def _sort(self, message: Stored, sequence: int, stored_at: float) -> None:
        subject = message.subject
        goal, last = subject.split(".")[1], subject.rpartition(".")[2]
        if last.isdecimal() and subject == subjects.submission(goal, int(last)):
            self._runs[goal, int(last)] = self._latest[goal] = _Run(goal, int(last))
        if (run := self._latest.get(goal)) is None:
            # Written by an agent that had not heard of the end.
            return self._garbage.append((sequence, time.time()))
        run.records.append((subject, message.data))
        run.sequences.append(sequence)
        if subject == subjects.end(goal, run.number):
            run.ended_at = stored_at

    async def _archive_ended(self, before: float) -> None:
        due = [run for run in self._runs.values() if run.ended_at and run.ended_at < before]
        # A retry goes in after the run before it.
        firsts = [run for run in due if (run.goal, run.number - 1) not in self._runs]
        await self._settle_queues(firsts)
        await in_batches(self._store, firsts)

    async def _settle_queues(self, runs: list[_Run]) -> None:
        """Server 2.9 redelivers a removed message for ever unless it was acked, and stalls."""
        queued: dict[str, list[int]] = {}
        for run in runs:
            for (subject, _), sequence in zip(run.records, run.sequences, strict=True):
                if queue := queue_holding(subject):
                    queued.setdefault(queue, []).append(sequence)
        for queue, sequences in queued.items():
            with suppress(JetStreamError):  # No agent ever served it.
                info = await self._connection.api(f"CONSUMER.INFO.{LOG}.{queue}")
                for sequence in sequences:
                    if sequence > info["ack_floor"]["stream_seq"]:
                        await self._connection.send(
                            f"$JS.ACK.{LOG}.{queue}.1.{sequence}.0.0.0", b""
                        )

    async def _store(self, run: _Run) -> None:
        await self._archive.add(run.goal, run.number, run.records)
        del self._runs[run.goal, run.number]
        if self._latest[run.goal] is run:
            del self._latest[run.goal]
        self._garbage += ((sequence, time.time()) for sequence in run.sequences)

    async def _remove(self) -> None:
        floor = min((run.sequences[0] for run in self._runs.values()), default=self._cursor)
        await self._stream.purge_oldest(sorted(seq for seq, _ in self._garbage if seq < floor))
        stuck_since = time.time() - STUCK_SECONDS
        stuck = [seq for seq, since in self._garbage if seq >= floor and since < stuck_since]
        self._garbage = [
            item for item in self._garbage if item[0] >= floor and item[1] >= stuck_since
        ]
        await in_batches(self._stream.delete, stuck)
