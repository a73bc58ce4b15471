"""The `search` capability: ranked chunks, each with the lines of it that match best."""

import hashlib
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec
from cachetools import LRUCache

from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.ranker import Ranked, rank
from covey_agents.index.view import TreeIndex
from covey_agents.search.excerpts import Excerpts
from covey_agents.search.filters import Filter, Source, allowed_files, source_of
from covey_agents.workspace.wording import shown
from covey_protocol.policy import Policy, may_read

_SNIPPET_LINES = 3
_CACHED_HITS = 2000

_results: WeakKeyDictionary[TreeIndex, LRUCache[bytes, list[Ranked]]] = WeakKeyDictionary()


class Hit(msgspec.Struct, frozen=True):
    path: str
    """For a commit, its id."""
    start_line: int
    end_line: int
    symbol: str
    score: float
    source: Source
    snippet: str


def describe(index: TreeIndex, query: Query, ranked: list[Ranked], policy: Policy) -> list[Hit]:
    excerpts = Excerpts(index, query)
    return [
        Hit(
            shown(passage.path),
            passage.start_line,
            passage.end_line,
            passage.symbol,
            float(f"{score:.4g}"),
            source_of(passage.role),
            excerpts.best_lines(passage, _SNIPPET_LINES, partial(may_read, policy)),
        )
        for passage, score, *_ in ranked
    ]


class Request(NamedTuple):
    query: str
    limit: int
    per_file: int | None
    filter: Filter


def find(
    index: TreeIndex, request: Request, query: Query, bonuses: Mapping[int, float]
) -> list[Ranked]:
    """Results are kept with the index of their tree, so they cannot go stale."""
    key = hashlib.sha256(msgspec.msgpack.encode([request, list(bonuses.items())])).digest()
    results = _results.setdefault(index, LRUCache(_CACHED_HITS, lambda found: len(found) + 1))
    if key not in results:
        allowed = allowed_files(index, request.filter)
        results[key] = rank(index, query, request.limit, request.per_file, allowed, bonuses)
    return results[key]
