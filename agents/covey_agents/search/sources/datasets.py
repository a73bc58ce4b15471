"""RAGFlow's datasets as one more source of `search`."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from covey_agents.config.sources import RagflowSettings
from covey_agents.search import filters, hits
from covey_agents.search.sources.marking import untrusted
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError
from covey_protocol.policy import Policy, Request, Rule, judge

Source = Literal[filters.Source, "ragflow"]

# Scores of two engines cannot be compared, so a passage takes every third place.
OWN_HITS_A_PASSAGE = 2
ALONE_SECONDS = 30
REST_SECONDS = 30
MAX_PASSAGE_CHARACTERS = 2000


class Passage(Struct, frozen=True):
    """Has a hit's fields. Its lines are those of the passage, and its path is no file."""

    path: str
    start_line: int
    end_line: int
    symbol: str
    score: float
    source: Literal["ragflow"]
    snippet: str


class Datasets:
    def __init__(self, settings: RagflowSettings | None) -> None:
        self._settings = settings
        self._failure, self._resting_until = "", 0.0

    async def alone(
        self, ctx: Context, query: str, limit: int, per_file: int | None
    ) -> list[Passage]:
        if self._settings is None:
            raise CoveyError(
                Code.INVALID_ARGUMENTS,
                "RAGFlow is not set up: add [sources.ragflow] to config.toml",
            )
        if not _may_ask(ctx.scope.policy):
            raise CoveyError(Code.DENIED, "a policy rule keeps search off the network")
        return await _passages(self._settings, query, limit, per_file, ALONE_SECONDS)

    async def among(
        self, ctx: Context, own: list[hits.Hit], query: str, limit: int, per_file: int | None
    ) -> Sequence[hits.Hit | Passage]:
        """A server that fails costs a note, and is left alone for a while."""
        if (settings := self._settings) is None or not _may_ask(ctx.scope.policy):
            return own
        if time.monotonic() >= self._resting_until:
            try:
                found = await _passages(settings, query, limit, per_file, settings.wait_seconds)
                return _interleaved(own, found)[:limit]
            except CoveyError as error:
                self._failure, self._resting_until = error.message, time.monotonic() + REST_SECONDS
        ctx.progress(f"note: searched without the datasets: {self._failure}")
        return own


def _may_ask(policy: Policy) -> bool:
    """Configuring the datasets is consent, unless a rule restricts the network."""
    consenting = structs.replace(policy, rules=[*policy.rules, Rule("allow", effect="network")])
    return judge(consenting, Request("search", {}, "network", staged=False)).action == "allow"


async def _passages(
    settings: RagflowSettings, query: str, limit: int, per_file: int | None, seconds: float
) -> list[Passage]:
    from covey_agents.search.sources.ragflow import retrieve

    passages = []
    taken: Counter[str] = Counter()
    for chunk in await retrieve(settings, query, limit, seconds):
        path = "ragflow:" + " ".join(chunk.document_keyword.split())[:200]
        text = chunk.content.strip()[:MAX_PASSAGE_CHARACTERS]
        taken[path] += 1
        if taken[path] <= (per_file or limit):
            lines = text.count("\n") + 1
            passages.append(
                Passage(path, 1, lines, "", chunk.similarity, "ragflow", untrusted(text))
            )
    return passages[:limit]


def _interleaved(own: list[hits.Hit], passages: list[Passage]) -> list[hits.Hit | Passage]:
    merged: list[hits.Hit | Passage] = list(own)
    for number, passage in enumerate(passages, 1):
        place = min(number * (OWN_HITS_A_PASSAGE + 1) - 1, len(merged))
        # It takes its neighbour's score, so that the list stays sorted.
        score = merged[place - 1].score if own else passage.score
        merged.insert(place, structs.replace(passage, score=score))
    return merged
