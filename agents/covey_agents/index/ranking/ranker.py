"""A query to the best chunks of a tree."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey_agents.index import terms
from covey_agents.index.chunks import Kind
from covey_agents.index.paths import Role, module_parts
from covey_agents.index.ranking.evidence import Evidence, gather
from covey_agents.index.ranking.model import Model, fitted
from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.weighting import Floats, Signals
from covey_agents.index.segment import Field
from covey_agents.index.view import Passage, TreeIndex

_COMMIT_HANDICAP = 1.0
"""No row has commits to fit on. They rank as docs do, and a little lower."""
_DEFINITION_BONUS = 2.5
"""A query that is one name wants its definition, however often other files use it."""
_MOST_NAMED = 50


class Ranked(NamedTuple):
    passage: Passage
    score: float
    """From 0 to 1, and comparable within one query only."""
    coverage: float
    """The share of the query, by the rarity of its words, that the chunk has."""
    naming: float
    """The share of the query's first line that its symbol has."""


def rank(
    index: TreeIndex,
    query: Query,
    limit: int,
    per_file: int | None = None,
    allowed: NDArray[np.bool_] | None = None,
    bonuses: Mapping[int, float] = {},
    model: Model | None = None,
) -> list[Ranked]:
    """`allowed` marks files. `bonuses`, by chunk number, are outside evidence such as similarity,
    in the units of a file's logit; a chunk that has one needs no word in common with the query."""
    model = model or fitted()
    allowed = index.searchable if allowed is None else allowed & index.searchable
    named = _files_named(index, query.title)
    also = [*named, *map(index.file_of, bonuses)]
    evidence = gather(index, query, model.report_words, allowed, limit, also)
    if evidence is None:
        return []
    scores = _chunk_scores(index, evidence, model, named, bonuses)
    return _best_chunks(index, evidence, scores, limit, per_file)


def _files_named(index: TreeIndex, line: str) -> list[int]:
    """A query that is a file's name, or the end of its path, wants that file before all others."""
    if "." not in line or " " in line:
        return []
    files = index.find(Field.MODULE, terms.keys(["/".join(module_parts(line))])).unit.tolist()
    named = [file for file in files if f"/{index.path(file)}".endswith(f"/{line}")]
    return named if len(named) <= _MOST_NAMED else []


def _chunk_scores(
    index: TreeIndex,
    evidence: Evidence,
    model: Model,
    named: list[int],
    bonuses: Mapping[int, float],
) -> Floats:
    """Logarithms of shares; minus infinity for a chunk that does not match."""
    signals, owners = evidence.chunk_signals, evidence.owners
    chunk_scores = model.chunk_scores(evidence)
    file_scores = model.file_scores(evidence, chunk_scores)
    file_scores -= _COMMIT_HANDICAP * (index.roles[evidence.files] == Role.COMMIT)
    is_exact = evidence.best_of_each_file(signals["exact"]) > 0
    file_scores += _DEFINITION_BONUS * is_exact * index.is_source[evidence.files]
    if named:
        file_scores += np.isin(evidence.files, named) * (np.ptp(file_scores) + 1)
    matching = signals["covers"] + signals["defines"] + signals["frame"] > 0
    if bonuses:
        extra = np.array([bonuses.get(chunk, 0.0) for chunk in evidence.chunks.tolist()])
        file_scores += evidence.best_of_each_file(extra)
        chunk_scores += extra
        matching |= extra > 0
    # A file that the query only names is shown by its first chunk.
    matching[evidence.firsts] |= ~np.logical_or.reduceat(matching, evidence.firsts)
    chunk_scores[~matching] = -np.inf
    # A file's best chunk has the file's score, so files appear in their own order.
    behind: Floats = chunk_scores - evidence.best_of_each_file(chunk_scores)[owners]
    return _log_softmax(file_scores)[owners] + behind


def _best_chunks(
    index: TreeIndex, evidence: Evidence, scores: Floats, limit: int, per_file: int | None
) -> list[Ranked]:
    signals, owners = evidence.chunk_signals, evidence.owners
    ranked: list[Ranked] = []
    taken: Counter[int] = Counter()
    seen = set()
    places = np.isfinite(scores).nonzero()[0]
    places = places[np.argsort(-scores[places], kind="stable")]
    for place, owner in zip(places.tolist(), owners[places].tolist(), strict=True):
        if len(ranked) == limit:
            break
        if taken[owner] == per_file:
            continue
        passage = index.passage(int(evidence.chunks[place]))
        # The pieces of a long definition, and overloads, are one result.
        if passage.kind in (Kind.TEXT, Kind.SECTION) or (owner, passage.symbol) not in seen:
            seen.add((owner, passage.symbol))
            taken[owner] += 1
            shares = _coverage(signals, place), signals["symbol_title"].item(place)
            ranked.append(Ranked(passage, math.exp(scores.item(place)), *shares))
    return ranked


def _coverage(signals: Signals, place: int) -> float:
    """A frame, or a definition that the query names as code, matches whatever else is said."""
    named = signals["defines"].item(place) ** 2
    return float(
        max(named, *(signals[name][place] for name in ("covers", "covers_title", "frame")))
    )


def _log_softmax(scores: Floats) -> Floats:
    shifted: Floats = scores - scores.max()
    return shifted - float(np.log(np.exp(shifted).sum()))
