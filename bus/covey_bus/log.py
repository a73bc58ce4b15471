"""The write-once log of every goal."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Generic, TypeVar

from nats.aio.msg import Msg

from covey_bus.archive import Archive, Part, Record
from covey_bus.codec import MAX_INLINE_BYTES, Codec, encode
from covey_bus.connection import FIRST_WRITE_ONLY, Connection
from covey_bus.layout import LOG
from covey_bus.stream import Stream
from covey_protocol import subjects
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import End, Entry, Fact
from covey_protocol.state import fold

F = TypeVar("F", bound=Fact)

# A fact that the server repeated while we were away is found by looking again.
FIRST_LOOK_SECONDS, LONGEST_LOOK_SECONDS = 2.0, 20.0


class Log:
    def __init__(self, connection: Connection, codec: Codec, archive: Archive, writer: str) -> None:
        self._connection, self._codec, self._archive = connection, codec, archive
        self._stream, self._writer = Stream(connection, LOG), writer

    async def write(self, goal: str, fact: Fact) -> bool:
        """False if this fact was written before, by anyone or by an earlier try."""
        subject = subjects.of(goal, self._writer, fact)
        return await self._connection.write_once(subject, await self._codec.pack(fact))

    async def post(self, goal: str, fact: Fact) -> bool:
        """Like `write`, but it may be lost. False if the fact is too big to go this way."""
        if len(data := encode(fact)) > MAX_INLINE_BYTES:
            return False
        subject = subjects.of(goal, self._writer, fact)
        await self._connection.send(subject, data, headers=FIRST_WRITE_ONLY)
        return True

    async def ensure(self, goal: str, fact: Fact) -> None:
        """Like `write`, for a fact that is probably there: it is not sent again if so."""
        if not await self._stream.last(subjects.of(goal, self._writer, fact)):
            await self.write(goal, fact)

    async def settle(self, goal: str, fact: F) -> F:
        """Writes the fact, and returns whichever version of it came first."""
        if await self.write(goal, fact):
            return fact
        return await self.find(subjects.of(goal, self._writer, fact), type(fact)) or fact

    async def find(self, subject: str, kind: type[F]) -> F | None:
        stored = await self._stream.last(subject)
        fact = stored and await self._codec.unpack(stored.data)
        return fact if isinstance(fact, kind) else None

    async def read(self, goal: str) -> list[Entry]:
        """The goal's whole log, from the archive and the live stream."""
        while True:
            parts = await self._archived(goal)
            live = await self._live_records(goal, len(parts))
            # The goal may have been archived between the two reads.
            if await self._archive.recent_parts(goal) in ([], parts):
                return await self._entries([*await self._archive.read(parts), *live])

    async def read_from(self, goal: str, sequence: int) -> list[Entry]:
        messages = await self._stream.scan(subjects.facts_of(goal), sequence)
        return await self._entries([(message.subject, message.data) for message in messages])

    async def latest_run(self, goal: str) -> int | None:
        run = len(await self._archived(goal))
        while await self._stream.last(subjects.submission(goal, run)):
            run += 1
        # Asked again, since a run may have been archived in between.
        run = max(run, len(await self._archive.recent_parts(goal)))
        return run - 1 if run else None

    async def end_of(self, goal: str, run: int, on_quiet: Callable[[], Awaitable[None]]) -> End:
        """`on_quiet` is called now and then while it has not come."""

        async def archived() -> End | None:
            parts = await self._archived(goal)
            entries = await self._entries(await self._archive.read(parts[run : run + 1]))
            state = fold(entries)
            if state is None:
                await on_quiet()
            return state.end if state else None

        async with self.expect(subjects.end(goal, run), End) as end:
            if found := await self.find(subjects.end(goal, run), End):
                return found
            end.elsewhere = archived
            return await end.wait()

    async def is_archived(self, goal: str, run: int) -> bool:
        return run < len(await self._archived(goal))

    @asynccontextmanager
    async def listen(
        self, subject: str, on_entry: Callable[[Entry], None], on_gap: Callable[[], None]
    ) -> AsyncIterator[None]:
        """Facts as they are stored. After `on_gap`, some may have been missed."""

        async def deliver(message: Msg) -> None:
            try:
                on_entry(await self.entry(message.subject, message.data))
            except CoveyError:
                on_gap()

        async with self._connection.subscribed(subjects.live(subject), deliver):
            with self._connection.on_reconnect(on_gap):
                yield

    def share(
        self, pattern: str, group: str, handle: Callable[[str, Fact], Awaitable[None]]
    ) -> AbstractAsyncContextManager[None]:
        """Gives each new fact that matches, with its goal's id, to one member of the group."""

        async def deliver(message: Msg) -> None:
            entry = await self.entry(message.subject, message.data)
            await handle(subjects.goal_and_writer(message.subject)[0], entry.fact)

        return self._connection.subscribed(subjects.live(pattern), deliver, group)

    @asynccontextmanager
    async def expect(self, subject: str, kind: type[F]) -> AsyncIterator["Expected[F]"]:
        """Start this before whatever leads to the fact, so that it cannot slip by."""
        expected = Expected(self, subject, kind)
        async with self.listen(subject, expected.arrive, expected.look_again):
            yield expected

    async def entry(self, subject: str, data: bytes) -> Entry:
        """A message of the log, stored or live."""
        fact = await self._codec.unpack(data)
        if (stored := subject.removeprefix("live.")).count(".") > 3:
            goal, writer = subjects.goal_and_writer(stored)
            # Permissions guard subjects: who may write a halt must not pass a decision off as one.
            if isinstance(fact, Fact) and stored == subjects.of(goal, writer, fact):
                return Entry(writer, fact)
        raise CoveyError(Code.CORRUPT, f"{subject} holds no such fact")

    async def _archived(self, goal: str) -> list[Part]:
        if parts := await self._archive.recent_parts(goal):
            return parts
        # Most goals are looked at while they run, and those need no search of the old archive.
        is_live = await self._stream.last(subjects.submission(goal, 0))
        return [] if is_live else await self._archive.parts(goal)

    async def _live_records(self, goal: str, run: int) -> list[Record]:
        first = await self._stream.last(subjects.submission(goal, run))
        if first is None:
            return []
        # Without a start, the server would walk the whole stream.
        messages = await self._stream.scan(subjects.facts_of(goal), first.sequence)
        return [(message.subject, message.data) for message in messages]

    async def _entries(self, records: list[Record]) -> list[Entry]:
        entries = []
        for subject, data in records:
            try:
                entries.append(await self.entry(subject, data))
            except CoveyError as error:
                # One agent's nonsense must not make the rest of the goal unreadable.
                if error.code != Code.CORRUPT:
                    raise
        return entries


class Expected(Generic[F]):
    """A fact that has yet to be written."""

    def __init__(self, log: Log, subject: str, kind: type[F]) -> None:
        self._log, self._subject, self._kind = log, subject, kind
        self.elsewhere: Callable[[], Awaitable[F | None]] | None = None
        self._fact: F | None = None
        self._news = asyncio.Event()

    def arrive(self, entry: Entry) -> None:
        if isinstance(entry.fact, self._kind):
            self._fact = self._fact or entry.fact
            self._news.set()

    def resolve_from(self, other_way: asyncio.Future[F]) -> None:
        if not other_way.cancelled() and not other_way.exception():
            self._fact = self._fact or other_way.result()
        self._news.set()

    def look_again(self) -> None:
        self._news.set()

    async def wait(self) -> F:
        pause = FIRST_LOOK_SECONDS
        while self._fact is None:
            timer = asyncio.get_running_loop().call_later(pause, self._news.set)
            await self._news.wait()
            timer.cancel()
            self._news.clear()
            found = self._fact or await self._log.find(self._subject, self._kind)
            if found is None and self.elsewhere:
                found = await self.elsewhere()
            self._fact = self._fact or found
            pause = min(pause * 1.5, LONGEST_LOOK_SECONDS)
        return self._fact
