"""What speaks for each file of the tree, and the shortlist of those worth a closer look."""

import numpy as np
from numpy.typing import NDArray

from covey_agents.index import terms
from covey_agents.index.paths import Role, module_parts
from covey_agents.index.postings import Ints
from covey_agents.index.ranking.query import Place, Query
from covey_agents.index.ranking.weighting import (
    Floats,
    Signals,
    Weighted,
    rarity_of,
    saturated,
    summed,
)
from covey_agents.index.segment import Field
from covey_agents.index.view import TreeIndex

_OF_OTHER_ROLES = 10
"""Tests, docs and the like have places of their own, so that source never crowds them out."""
_MOST_NAMES = 200

# Only a shortlist depends on these, so they are round numbers and not fitted.
_FIRST_PASS = {
    "text": 4.0,
    "text_title": 3.0,
    "mentions": 0.5,
    "symbols_title": 1.0,
    "path": 0.7,
    "path_title": 1.3,
    "defines": 1.0,
    "defines_title": 1.0,
    "module": 1.0,
    "named": 1.5,
}


def tree_signals(index: TreeIndex, query: Query, stems: Weighted) -> Signals:
    size = len(index.live)
    term, file, times = stems.matches
    strength = saturated(times, index.relative_lengths[file], k=4.0, b=0.4)
    signals = {
        "text": summed(file, strength * stems.whole[term], size),
        "text_title": summed(file, strength * stems.title[term], size),
    }
    for name, field in [("symbols", Field.SYMBOL), ("path", Field.PATH)]:
        term, file, times = index.find(field, stems.keys)
        strength = times / (times + 1.0)
        signals[name] = summed(file, strength * stems.whole[term], size)
        signals[f"{name}_title"] = summed(file, strength * stems.title[term], size)
    return signals | _name_signals(index, query) | _place_signals(index, query)


def chosen_names(query: Query) -> list[str]:
    return sorted(query.names, key=lambda name: -query.names[name])[:_MOST_NAMES]


def _name_signals(index: TreeIndex, query: Query) -> Signals:
    size, names = len(index.live), chosen_names(query)
    keys = terms.keys(names)
    sureness = np.array([query.names[name] for name in names], float)
    in_title = np.array([name in query.title_names for name in names], float)
    term, file, _ = index.find(Field.DEFINES, keys)
    # A name that tests define as well still points at the one source file that does.
    rivals = summed(term, np.where(index.roles[file] == Role.SOURCE, 1, 0.1), len(names))
    share = (sureness / np.maximum(rivals, 1))[term]
    signals = {
        "defines": summed(file, share, size),
        "defines_title": summed(file, share * in_title[term], size),
    }
    sure = int((sureness == 1).sum())
    term, file, times = index.find(Field.WORD, keys[:sure])
    rarity = rarity_of(np.bincount(term, minlength=sure), index.searchable_count)
    strength = saturated(times, index.relative_lengths[file], k=1.5, b=0.3) * rarity[term]
    signals["mentions"] = summed(file, strength, size)
    signals["mentions_title"] = summed(file, strength * in_title[term], size)
    return signals


def _place_signals(index: TreeIndex, query: Query) -> Signals:
    size = len(index.live)
    term, file, _ = index.find(Field.MODULE, terms.keys(sorted(query.modules)))
    module = summed(file, 1 / np.bincount(term)[term], size)
    named, frame, depth = np.zeros((3, size))
    for place in query.places:
        files = files_at(index, place)
        if 0 < len(files) <= 5:
            (frame if place.is_frame else named)[files] = 1 / len(files)
            if place.is_frame:
                depth *= 0.6
                depth[files] = 1 / len(files)
    return {"module": module, "named": np.maximum(named, frame), "frame": frame, "depth": depth}


def files_at(index: TreeIndex, place: Place) -> Ints:
    """The files whose paths have the longest ending in common with the place's."""
    module = place.module
    # `/usr/lib/python3/json/decoder.py` is not the tree's `decoder.py`, unless that is at its top.
    endings = ["/".join(module[start:]) for start in range(len(module))]
    term, file, _ = index.find(Field.MODULE, terms.keys(endings))
    if len(term) and term.min() == len(module) - 1 > 0:
        return file[[len(module_parts(index.path(each))) == 1 for each in file]]
    return file[term == term.min()] if len(term) else file


def shortlist(
    index: TreeIndex, signals: Signals, allowed: NDArray[np.bool_], least: int
) -> tuple[Ints, Floats]:
    """The likeliest files, best first, and every file's first score."""
    score = np.zeros(len(allowed))
    for name, weight in _FIRST_PASS.items():
        if best := (signals[name] * allowed).max(initial=0):
            score += signals[name] * (weight / best)
    matching = allowed & (score > 0)
    is_source = index.roles == Role.SOURCE
    sources = _best(index, score, matching & is_source, least)
    others = _best(index, score, matching & ~is_source, max(_OF_OTHER_ROLES, least - len(sources)))
    return np.array(sources + others, np.intp), score


def _best(index: TreeIndex, score: Floats, among: NDArray[np.bool_], count: int) -> list[int]:
    """Ties go by path, since a file's number depends on how the index came to be."""
    files = among.nonzero()[0]
    if len(files) > count:
        files = files[score[files] >= np.partition(score[files], -count)[-count]]
    numbers = files.tolist()
    ranked = sorted(zip((-score[files]).tolist(), map(index.path, numbers), numbers, strict=True))
    return [file for _, _, file in ranked[:count]]
