"""Every goal on the bus, kept in memory so that a page of them costs no round trip."""

import asyncio
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import AsyncGenerator, Iterable

from msgspec import Struct

from covey_protocol.budget import Usage
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.outcome import ENDED, GoalStatus, GoalSummary


class GoalRow(Struct, frozen=True):
    id: str
    run: int
    status: GoalStatus
    goal: str
    root: str | None
    started: float
    finished: float | None
    changed: bool
    verified: bool
    error: Failure | None
    usage: Usage
    steps: int
    steps_done: int


class GoalPage(Struct):
    goals: list[GoalRow]
    next: str | None
    """Pass it as `after` for the following page."""
    counts: dict[str, int]
    """By status, of all goals that match `repo` and `text`."""
    dollars: float
    """What those goals cost."""


class GoalList:
    def __init__(self) -> None:
        self._rows: dict[str, GoalRow] = {}
        self._newest_first: list[GoalRow] = []
        self._readers: dict[asyncio.Event, dict[str, GoalRow]] = {}

    def load(self, summaries: Iterable[GoalSummary]) -> None:
        self._rows = {summary.id: _row(summary) for summary in summaries}
        self._newest_first = sorted(self._rows.values(), key=_age)

    def update(self, summary: GoalSummary) -> None:
        row, old = _row(summary), self._rows.get(summary.id)
        if row == old:
            return
        if old:
            del self._newest_first[self._place_of(old)]
        insort(self._newest_first, row, key=_age)
        self._rows[row.id] = row
        for woken, unread in self._readers.items():
            unread[row.id] = row
            woken.set()

    def page(
        self, limit: int, after: str | None, status: str | None, root: str | None, text: str
    ) -> GoalPage:
        rows = self._newest_first
        if root:
            rows = [row for row in rows if row.root == root]
        for word in set(text.casefold().split()):
            rows = [row for row in rows if word in row.goal.casefold() or row.id.startswith(word)]
        counts = Counter[str](row.status for row in rows)
        dollars = sum(row.usage.dollars for row in rows)
        if status:
            rows = [row for row in rows if row.status == status]
        start = 0
        if after:
            if after not in self._rows:
                raise CoveyError(
                    Code.INVALID_INPUT, "`after` must be the `next` of an earlier page"
                )
            last = _age(self._rows[after])
            start = bisect_left(rows, True, key=lambda row: _age(row) > last)
        shown = rows[start : start + limit]
        return GoalPage(shown, shown[-1].id if start + limit < len(rows) else None, counts, dollars)

    async def changes(self) -> AsyncGenerator[list[GoalRow], None]:
        """First nothing, then what has changed. A slow reader gets each goal's latest state."""
        woken = asyncio.Event()
        unread = self._readers[woken] = {}
        try:
            while True:
                rows = list(unread.values())
                unread.clear()
                woken.clear()
                yield rows
                await woken.wait()
        finally:
            del self._readers[woken]

    def _place_of(self, row: GoalRow) -> int:
        return bisect_left(self._newest_first, _age(row), key=_age)


def _age(row: GoalRow) -> tuple[float, str]:
    return -row.started, row.id


def _row(summary: GoalSummary) -> GoalRow:
    return GoalRow(
        id=summary.id,
        run=summary.run,
        status=summary.status,
        goal=summary.goal,
        root=summary.root,
        started=summary.started,
        finished=summary.finished,
        changed=summary.changed,
        verified=summary.verified,
        error=summary.error,
        usage=summary.usage,
        steps=len(summary.steps),
        steps_done=sum(status in ENDED for status in summary.steps.values()),
    )
