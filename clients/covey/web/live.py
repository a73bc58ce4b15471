"""Follows a goal, and says a few times a second what has changed in its picture."""

import asyncio
import time
from collections.abc import AsyncGenerator
from typing import TypeVar

from msgspec import Struct, structs

from covey.client import Client
from covey.goal import Goal
from covey.sayings import Saying, Sayings
from covey.web.prose import Prose, prose_of
from covey.web.views import Node, Span, nodes_of, spans_of
from covey_protocol.outcome import Outcome
from covey_protocol.report import mark_unserved, outcome_of
from covey_protocol.routing import Directory
from covey_protocol.state import GoalState

PAUSE_SECONDS = 0.1
# An agent may come or go without a word in the goal's log.
QUIET_SECONDS = 5
# Of the server's time, one reader's pictures take at most one part in this many.
PAUSE_FACTOR = 10
FOLLOWED_CHARACTERS = 200

Part = TypeVar("Part", Node, Span)


class Picture(Struct):
    run: int
    now: float
    outcome: Outcome | None
    """Without its steps and patch. Absent if it is as before."""
    answer: Prose
    follows: str | None
    """The words of the goal that this one follows up."""
    nodes: list[Node]
    spans: list[Span]
    sayings: dict[str, Prose]
    """By node, what it is saying that the log does not hold yet."""


class _Painter:
    """Remembers what the reader has been sent."""

    def __init__(self) -> None:
        self.state: GoalState | None = None
        self.news = asyncio.Event()
        self._sayings = Sayings()
        self._said: dict[str, Saying] = {}
        self._outcome: Outcome | None = None
        self._nodes: dict[str, Node] = {}
        self._spans: dict[str, Span] = {}

    async def follow(self, goal: Goal) -> None:
        try:
            async for self.state, event in goal.follow():
                self._sayings.hear(event.message)
                self.news.set()
        finally:
            self.news.set()

    def paint(self, state: GoalState, directory: Directory) -> Picture:
        whole = outcome_of(state)
        if state.in_flight and not state.end:
            mark_unserved(whole, state, directory)
        outcome, spans = structs.replace(whole, steps=[]), spans_of(state)
        changed, self._outcome = outcome != self._outcome, outcome
        news = {node: now for node, now in self._sayings.items() if now != self._said.get(node)}
        self._said |= news
        earlier = state.goal.scope.earlier
        return Picture(
            run=state.goal.run,
            now=time.time(),
            outcome=outcome if changed else None,
            answer=prose_of(outcome.answer) if changed else [],
            follows=earlier[-1].text[:FOLLOWED_CHARACTERS] if earlier else None,
            nodes=_unsent(nodes_of(state, whole, spans), self._nodes),
            spans=_unsent(spans, self._spans),
            sayings={node: [] if now.is_over else prose_of(now.text) for node, now in news.items()},
        )


async def pictures(
    client: Client, goal: Goal, followed: dict[str, GoalState]
) -> AsyncGenerator[Picture, None]:
    """The first is whole. Each later one holds only the nodes and spans that changed."""
    painter = _Painter()
    following = asyncio.create_task(painter.follow(goal))
    try:
        while True:
            timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, painter.news.set)
            await painter.news.wait()
            timer.cancel()
            directory = await client.bus.registry.directory()
            painter.news.clear()
            if following.done():
                following.result()
            if state := painter.state:
                followed[goal.id] = state
                began, ended = time.process_time(), state.end is not None
                picture = painter.paint(state, directory)
                cost = time.process_time() - began
                yield picture
                if ended:
                    return
                await asyncio.sleep(max(PAUSE_SECONDS, cost * PAUSE_FACTOR))
    finally:
        following.cancel()
        followed.pop(goal.id, None)


def _unsent(parts: list[Part], sent: dict[str, Part]) -> list[Part]:
    changed = [part for part in parts if sent.get(part.id) != part]
    sent.update((part.id, part) for part in changed)
    return changed
