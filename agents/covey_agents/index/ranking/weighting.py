"""How much each of a query's terms counts."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey_agents.index import terms
from covey_agents.index.postings import Ints
from covey_agents.index.ranking.query import Query
from covey_agents.index.segment import Field
from covey_agents.index.terms import Keys
from covey_agents.index.view import Matches, TreeIndex

Floats = NDArray[np.float64]
Signals = dict[str, Floats]

MOST_STEMS, MOST_PAIRS, _MOST_JOINED = 150, 300, 30


class Weighted(NamedTuple):
    """A query's distinct stems, and what each weighs in the whole query and in parts of it."""

    stems: list[str]
    keys: Keys
    matches: Matches
    """In files."""
    whole: Floats
    title: Floats
    code: Floats
    prose: Floats


def weigh(index: TreeIndex, query: Query, report_words: Mapping[str, float]) -> Weighted:
    """`report_words` has the share of all bug reports in which a stem occurs."""

    def meaning(stem: str) -> float:
        if stem in query.filler:
            return 0.05
        if stem in query.vague:
            return 0.3
        return 1.0 if stem in query.title_stems else 1 / (1 + 4 * report_words.get(stem, 0))

    stems = query.search_stems
    if len(stems) > MOST_STEMS:
        ranked = sorted(stems, key=lambda s: (s not in query.title_stems, -query.stems[s]))
        kept = set(ranked[:MOST_STEMS])
        stems = [stem for stem in stems if stem in kept]
    joined = _joined_words(index, query)
    stems += joined
    keys = terms.keys(stems)
    matches = index.find(Field.STEM, keys)
    having = np.bincount(matches.term, minlength=len(stems))
    in_source = summed(matches.term, index.is_source[matches.unit], len(stems))
    rarity = rarity_of(having, index.searchable_count)
    # A word that is all over the tests may still single out one source file.
    rarity = 1 + (rarity + np.minimum(rarity_of(in_source, index.source_count), rarity + 1)) / 2
    groups = (query.title_stems.union(joined), query.code_stems, query.prose_stems)
    table = [(meaning(s), query.stems.get(s, 1), *(s in group for group in groups)) for s in stems]
    meant, times, in_title, in_code, in_prose = np.array(table, float).reshape(-1, 5).T
    base = rarity * meant / (1 + np.arange(len(stems)) / 100)
    whole = base * 3 * times / (times + 2)
    title = base * in_title * np.minimum(times, 1)
    return Weighted(stems, keys, matches, whole, title, whole * in_code, whole * in_prose)


def _joined_words(index: TreeIndex, query: Query) -> list[str]:
    """`query set` as `queryset`, if that is in the name of a definition."""
    words = [word.lower() for word in terms.words(query.title)[:_MOST_JOINED]]
    pairs = (pair for pair in pairwise(words) if query.filler.isdisjoint(pair))
    stems = [stem for pair in pairs for stem in terms.all_stems("".join(pair))[-1:]]
    new = [stem for stem in dict.fromkeys(stems) if stem not in query.stems]
    found = index.find(Field.SYMBOL, terms.keys(new)).term
    return [new[term] for term in sorted(set(found.tolist()))]


def rarity_of(having: Ints | Floats, total: int) -> Floats:
    """Inverse document frequency."""
    rarity: Floats = np.log1p((total - np.minimum(having, total) + 0.5) / (having + 0.5))
    return rarity


def saturated(times: Ints, relative_length: Floats, k: float, b: float) -> Floats:
    """BM25's part for one term in one text."""
    return times / (times + k * (1 - b + b * relative_length))


def summed(units: Ints, amounts: Floats, size: int) -> Floats:
    return np.bincount(units, amounts, size).astype(float, copy=False)


def scaled(scores: Floats) -> Floats:
    """As shares of the best."""
    return scores / (scores.max(initial=0) or 1)
