"""All that the ranker knows about a query's shortlist, as numbers."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey_agents.index import terms
from covey_agents.index.paths import Role, sidelined
from covey_agents.index.postings import Ints
from covey_agents.index.ranking.chunk_signals import ChunkSignals
from covey_agents.index.ranking.file_signals import shortlist, tree_signals
from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.surroundings import surroundings
from covey_agents.index.ranking.weighting import Floats, Signals, scaled, weigh
from covey_agents.index.view import TreeIndex

_ABSOLUTE = ("module", "named", "frame", "depth")


class Evidence(NamedTuple):
    files: Ints
    main: NDArray[np.bool_]
    """Which files are the project's own, current source."""
    file_signals: Signals
    chunks: Ints
    firsts: Ints
    """Where each file's chunks start."""
    owners: Ints
    """Each chunk's position in `files`."""
    chunk_signals: Signals
    report: float
    """From 0 for a phrase to 1 for a bug report: each kind has weights of its own."""

    def best_of_each_file(self, by_chunk: Floats) -> Floats:
        return np.maximum.reduceat(by_chunk, self.firsts, axis=-1)


def gather(
    index: TreeIndex,
    query: Query,
    report_words: Mapping[str, float],
    allowed: NDArray[np.bool_],
    least: int = 0,
    also: Collection[int] = (),
) -> Evidence | None:
    """None if no allowed file matches. The files in `also` are shortlisted regardless."""
    stems = weigh(index, query, report_words)
    of_tree = tree_signals(index, query, stems)
    report = min(1, max(0, (len(query.sequence) - 14) / 16))
    files, first = shortlist(index, of_tree, allowed, max(least, round(20 + 30 * report)))
    if also:
        added = sorted(set(also).difference(files.tolist()), key=index.path)
        files = np.array([*files, *(file for file in added if allowed[file])], np.intp)
    if not len(files):
        return None
    chunks = ChunkSignals(index, query, stems, files)
    firsts = chunks.owners.searchsorted(np.arange(len(files)))
    roles = index.roles[files]
    paths = [index.path(file) for file in files.tolist()]
    aside = np.array(sidelined(paths, terms.words(query.title.lower())))
    aside |= (roles == Role.EXAMPLE) | (roles == Role.VENDORED)
    main = (roles == Role.SOURCE) & ~aside
    signals = {
        name: np.minimum(values[files], 1) if name in _ABSOLUTE else scaled(values[files])
        for name, values in of_tree.items()
    }
    signals |= surroundings(index, stems, files, first[files]) | {
        "size": np.log1p(index.lengths[files] / 200) / 2,
        "is_test": (roles == Role.TEST).astype(float),
        "is_prose": ((roles == Role.DOC) | (roles == Role.COMMIT)).astype(float),
        "is_aside": aside.astype(float),
        "is_data": (roles == Role.DATA).astype(float),
        "has_functions": np.maximum.reduceat(chunks.signals["is_function"], firsts),
        "first_place": standing(first[files], main),
    }
    return Evidence(
        files, main, signals, chunks.numbers, firsts, chunks.owners, chunks.signals, report
    )


def standing(scores: Floats, among: NDArray[np.bool_]) -> Floats:
    """1 for the best of the files `among`, falling with each place; 0 for the other files."""
    places = np.lexsort((-scores, ~among)).argsort()
    return np.where(among, (1.0 + places) ** -0.5, 0)
