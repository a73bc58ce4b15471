"""What speaks for each chunk of the shortlisted files."""

import numpy as np
from numpy.typing import NDArray

from covey_agents.index import terms
from covey_agents.index.chunks import Kind
from covey_agents.index.postings import Ints, spans
from covey_agents.index.ranking.file_signals import chosen_names, files_at
from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.weighting import (
    MOST_PAIRS,
    Floats,
    Signals,
    Weighted,
    rarity_of,
    scaled,
    summed,
)
from covey_agents.index.segment import Field
from covey_agents.index.terms import Keys
from covey_agents.index.view import Matches, TreeIndex, only

_USUAL_LENGTH = 100
_CONTEXT_WEIGHT = 3


class ChunkSignals:
    """The chunks are in the order of their files, then of their lines."""

    def __init__(self, index: TreeIndex, query: Query, stems: Weighted, files: Ints) -> None:
        self._index, self._query, self._stems, self._files = index, query, stems, files
        counts = index.chunk_counts[files]
        self.numbers = spans(index.chunk_starts[files], counts)
        self.owners: Ints = np.arange(len(files)).repeat(counts)
        """Each chunk's file, as a position in the shortlist."""
        self._rows = index.chunks.take(self.numbers)
        self._lengths = self._rows["length"].astype(float)
        self._places = np.full(len(index.chunks), -1, np.int32)
        self._places[self.numbers] = np.arange(len(self.numbers))
        self.signals = self._words() | self._phrases() | self._definitions()
        self.signals |= self._frames() | self._shape()

    def _words(self) -> Signals:
        """BM25F: a chunk also has the words of its symbol and of its file's path."""
        index, stems = self._index, self._stems
        term, file, _ = index.find(Field.PATH, stems.keys)
        in_path = np.zeros((len(stems.keys), len(index.live)), bool)
        in_path[term, file] = True
        counts = in_path[:, self._files] * np.float32(_CONTEXT_WEIGHT)
        counts = counts.repeat(index.chunk_counts[self._files], axis=1)
        term, chunk, times = self._here(index.find(Field.CHUNK_STEM, stems.keys))
        counts[term, chunk] += times / (0.5 + 0.5 / _USUAL_LENGTH * self._lengths)[chunk]
        term, chunk, _ = self._here(index.find(Field.CHUNK_SYMBOL, stems.keys))
        counts[term, chunk] += _CONTEXT_WEIGHT

        weightings = np.array([stems.whole, stems.title, stems.code, stems.prose], np.float32)
        text, title, code, prose = weightings @ (counts / (counts + 1.6))
        shares = np.array([_shares(stems.whole), _shares(stems.title)], np.float32)
        covers, covers_title = shares @ np.sign(counts)
        letters = np.array([len(stem) + 1.0 for stem in stems.stems])
        spelt = self._sum(chunk, letters[term]) / (self._rows["symbol_bytes"] + 2.0)
        return {
            "text": scaled(text),
            "text_title": scaled(title),
            "text_code": scaled(code),
            "text_prose": scaled(prose),
            "covers": covers,
            "covers_title": covers_title,
            "symbol": scaled(self._sum(chunk, stems.whole[term])),
            "symbol_title": self._sum(chunk, shares[1][term]),
            "symbol_covered": np.minimum(spelt, 1),
        }

    def _phrases(self) -> Signals:
        """Neighbouring words in common: a quoted message or line of code has many."""
        query = self._query
        sequence = query.sequence[: 4 * MOST_PAIRS]
        pairs = terms.pair_keys(terms.keys(sequence))
        meant = np.array([stem not in query.filler for stem in sequence], float)
        keys, first = np.unique(pairs, return_index=True)
        weight = np.maximum((meant[:-1] + meant[1:])[first] / 2, 0.1) ** 2
        in_title = first < query.title_length - 1
        matches = self._index.find(Field.CHUNK_PAIR, keys)
        having = np.bincount(matches.term, minlength=len(keys))
        weight *= rarity_of(having, self._index.chunk_count)
        term, chunk, _ = self._here(matches)
        damping = (1 + self._lengths / (4 * _USUAL_LENGTH)) ** -0.5
        quoted = self._sum(chunk, _shares(weight)[term])
        return {
            "phrases": scaled(self._sum(chunk, weight[term]) * damping),
            "phrases_title": self._sum(chunk, _shares(weight * in_title)[term]),
            "phrases_rare": np.log1p(self._sum(chunk, ((having <= 4) * weight / 10)[term])),
            "quoted": quoted**3 * min(len(keys), 4) / 2,
        }

    def _definitions(self) -> Signals:
        query, names = self._query, chosen_names(self._query)
        matches = self._index.find(Field.CHUNK_DEFINES, terms.keys(names))
        rivals = np.maximum(np.bincount(matches.term, minlength=len(names)), 1)
        share = np.array([query.names[name] for name in names]) / np.sqrt(rivals)
        in_title = np.array([name in query.title_names for name in names], float)
        qualified = np.array(["." in name for name in names], float)
        defined = {names[term] for term in matches.term.tolist()} if query.subject else ()
        subject = next((name for name in query.subject if name in defined), None)
        exact = np.array([name == subject for name in names], float)
        term, chunk, _ = self._here(matches)
        return {
            "defines": np.minimum(self._sum(chunk, share[term]), 1),
            "defines_title": np.minimum(self._sum(chunk, (share * in_title)[term]), 1),
            "defines_member": np.minimum(self._sum(chunk, (share * qualified)[term]), 1),
            "exact": 3 * np.minimum(self._sum(chunk, exact[term]), 1),
        }

    def _frames(self) -> Signals:
        """The function that a frame names; failing that its line, which drifts between versions."""
        frame, depth = np.zeros((2, len(self.numbers)))
        for place in self._query.places:
            if not place.is_frame:
                continue
            here = np.isin(self._files, files_at(self._index, place))[self.owners]
            if place.function:
                found = here & self._defining(terms.keys([place.function]))
            else:
                found = (
                    here & (self._rows["start"] <= place.line) & (place.line <= self._rows["end"])
                )
            if count := found.sum():
                depth *= 0.6
                frame[found] = depth[found] = count**-0.5
        return {"frame": frame, "depth": depth}

    def _shape(self) -> Signals:
        kinds = self._rows["kind"]
        return {
            "length": np.log1p(self._lengths / 20),
            "is_function": (kinds == Kind.FUNCTION).astype(float),
            "is_class": (kinds == Kind.CLASS).astype(float),
            "is_text": (kinds == Kind.TEXT).astype(float),
        }

    def _defining(self, keys: Keys) -> NDArray[np.bool_]:
        chunks = self._here(self._index.find(Field.CHUNK_DEFINES, keys)).unit
        return np.bincount(chunks, minlength=len(self.numbers)) > 0

    def _here(self, matches: Matches) -> Matches:
        places = self._places.take(matches.unit)
        return only(matches._replace(unit=places), places >= 0)

    def _sum(self, chunks: Ints, amounts: Floats) -> Floats:
        return summed(chunks, amounts, len(self.numbers))


def _shares(weights: Floats) -> Floats:
    return weights / (weights.sum() or 1)
