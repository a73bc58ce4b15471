"""What a shortlisted file's name and neighbours say about it."""

import math
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from covey_agents.index import terms
from covey_agents.index.paths import Role, module_parts
from covey_agents.index.postings import Ints
from covey_agents.index.ranking.weighting import Floats, Signals, Weighted, scaled, summed
from covey_agents.index.view import TreeIndex, only

_SHORTEST_PREFIX = 3
_LEAST_FOLDER_WORDS = 2000
"""Added to each folder, so that one mention does not make a small folder stand out."""


class _Name(NamedTuple):
    module: str
    stems: tuple[str, ...]
    whole: str | None
    folder: str
    folder_stems: tuple[str, ...]
    """Of the two nearest folders, without the name's own."""


@lru_cache(maxsize=4096)
def _name_of(path: str) -> _Name:
    *folders, module = module_parts(path)
    split = [terms.cached_stems(word) for word in terms.words(module)]
    stems = tuple(dict.fromkeys(part for parts, _ in split for part in parts))
    folder_stems = tuple(sorted(set(terms.all_stems(" ".join(folders[-2:]))).difference(stems)))
    whole = split[0][1] if len(split) == 1 else None
    return _Name(module, stems, whole, path.rpartition("/")[0], folder_stems)


def surroundings(index: TreeIndex, stems: Weighted, files: Ints, first: Floats) -> Signals:
    """`first` has the shortlisted files' first scores."""
    names = [_name_of(index.path(file)) for file in files.tolist()]
    roles = index.roles[files]
    first = scaled(first)
    return (
        _spelling(stems, names)
        | _neighbours(names, first, roles)
        | {"folder": _folder_topic(index, stems, files)}
    )


def _spelling(stems: Weighted, names: list[_Name]) -> Signals:
    """How much of a file's name the title has. `auth` is most of `authentication`."""
    title = [stem for stem, weight in zip(stems.stems, stems.title, strict=True) if weight]
    found = {stem[:end]: 0.7 for stem in title for end in range(_SHORTEST_PREFIX, len(stem))}
    found |= dict.fromkeys(title, 1.0)
    longer = tuple(stem for stem in title if len(stem) > _SHORTEST_PREFIX)

    for stem in {stem for name in names for stem in name.stems + name.folder_stems}:
        found.setdefault(stem, 0.5 if stem.startswith(longer) else 0)
    match = found.__getitem__
    rows = []
    for name in names:
        matched = sum(map(match, name.stems))
        share = max(matched / (len(name.stems) or 1), found.get(name.whole or "", 0))
        in_folder = sum(map(match, name.folder_stems))
        rows.append((share**2, matched / (len(title) or 1), min(in_folder, 2) / 2))
    return dict(zip(["spelt", "spelt_title", "spelt_folder"], np.array(rows).T, strict=True))


def _neighbours(names: list[_Name], first: Floats, roles: Ints) -> Signals:
    """A matching test or doc points at the source of its name, and a file at its siblings."""
    pointed: dict[str, float] = defaultdict(float)
    in_folder: dict[str, float] = defaultdict(float)
    weights = (first**3).tolist()
    for name, weight, role in zip(names, weights, roles.tolist(), strict=True):
        if role == Role.SOURCE:
            in_folder[name.folder] += weight
        else:
            for stem in name.stems + name.folder_stems:
                pointed[stem] += weight
    linked = [sum(map(pointed.__getitem__, n.stems)) / (len(n.stems) or 1) for n in names]
    siblings = np.array([in_folder[name.folder] for name in names]) - weights
    is_source = roles == Role.SOURCE
    return {
        "linked": np.log1p(linked) * is_source,
        "siblings": np.log1p(siblings * is_source),
    }


def _folder_topic(index: TreeIndex, stems: Weighted, files: Ints) -> Floats:
    """How much more the sources in each file's folder use the title's words than all sources do."""
    lengths = index.folder_lengths
    term, file, times = only(stems.matches, stems.title[stems.matches.term] > 0)
    cells, shape = term * len(lengths) + index.folders[file], (len(stems.keys), len(lengths))
    counts = summed(cells, times * index.is_source[file], math.prod(shape)).reshape(shape)
    own = index.folders[files]
    shares = (lengths[own] + _LEAST_FOLDER_WORDS) / (lengths.sum() + 1)
    return scaled(stems.title @ np.log1p(counts[:, own] / np.outer(counts.sum(1) + 1, shares)))
