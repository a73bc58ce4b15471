"""Sorts live facts by goal, for one who follows thousands.

A subscription for each goal would cost the server a pass over its routing cache, coming and going.
"""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from nats.aio.msg import Msg

from covey_bus.bus import Bus
from covey_protocol import subjects
from covey_protocol.errors import CoveyError
from covey_protocol.facts import Entry


class Feed:
    """One goal's facts. Its reader decodes them, so a big one holds up no other goal."""

    def __init__(self, bus: Bus, on_news: Callable[[], None], on_gap: Callable[[], None]) -> None:
        """After `on_gap`, some facts may have been missed."""
        self._log, self.on_news, self.on_gap = bus.log, on_news, on_gap
        self.unread: list[Msg] = []

    async def read(self) -> list[Entry]:
        messages, self.unread = self.unread, []
        entries = []
        for message in messages:
            try:
                entries.append(await self._log.entry(message.subject, message.data))
            except CoveyError:
                self.on_gap()
        return entries


class Feeds:
    def __init__(self, bus: Bus) -> None:
        self._connection = bus.connection
        self._by_goal: dict[str, list[Feed]] = {}

    @asynccontextmanager
    async def listening(self, patterns: Iterable[str]) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            for subject in map(subjects.live, patterns):
                await held.enter_async_context(self._connection.subscribed(subject, self._sort))
            held.enter_context(self._connection.on_reconnect(self._report_gap))
            yield

    @contextmanager
    def feeding(self, goal: str, feed: Feed) -> Iterator[None]:
        (feeds := self._by_goal.setdefault(goal, [])).append(feed)
        try:
            yield
        finally:
            feeds.remove(feed)
            if not feeds:
                del self._by_goal[goal]

    async def _sort(self, message: Msg) -> None:
        for feed in self._by_goal.get(subjects.goal_and_writer(message.subject)[0], ()):
            feed.unread.append(message)
            feed.on_news()

    def _report_gap(self) -> None:
        for feeds in self._by_goal.values():
            for feed in feeds:
                feed.on_gap()
