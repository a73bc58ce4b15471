"""An inverted index in three flat arrays, which can be used straight from a mapped file."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey_agents.index.terms import Keys

Ints = NDArray[np.integer[Any]]

MOST_UNITS = 1 << 24
"""An entry is 24 bits of unit (a file or a chunk) and 8 bits of count."""


class Postings(NamedTuple):
    terms: Keys
    """Sorted and distinct."""
    starts: NDArray[np.uint32]
    """Where each term's entries start, and where the last one's end."""
    entries: NDArray[np.uint32]

    @classmethod
    def tally(cls, terms: Keys, units: Ints) -> "Postings":
        """From one (term, unit) for each occurrence."""
        packed = _pack(terms, units.astype(np.uint32) << 8)
        packed.sort()
        runs = _run_bounds(packed)
        return cls._unpack(packed[runs[:-1]] | np.minimum(np.diff(runs), 255).astype(np.uint64))

    @classmethod
    def merge(cls, parts: Sequence[tuple["Postings", Ints]]) -> "Postings":
        """Each part comes with the new number of each of its units, or -1 to drop it."""
        packed = np.empty(sum(len(part.entries) for part, _ in parts), np.uint64)
        filled = 0
        for part, renumbered in parts:
            terms = np.repeat(part.terms, np.diff(part.starts))
            units = renumbered.astype(np.int32)[part.entries >> 8]
            piece = _pack(terms, units.view(np.uint32) << 8 | part.entries & 255)
            if (renumbered < 0).any():
                piece = piece[units >= 0]
            packed[filled : filled + len(piece)] = piece
            filled += len(piece)
        packed[:filled].sort()
        return cls._unpack(packed[:filled])

    @classmethod
    def _unpack(cls, packed: NDArray[np.uint64]) -> "Postings":
        halves = packed.view(np.uint32)
        runs = _run_bounds(halves[1::2])
        return cls(halves[1::2][runs[:-1]], runs.astype(np.uint32), halves[::2].copy())

    def find(self, terms: Keys) -> tuple[list[int], NDArray[np.uint32]]:
        """How many entries each term has, and all of them, term after term."""
        starts = self.starts[self.terms.searchsorted(terms)].tolist()
        ends = self.starts[self.terms.searchsorted(terms, "right")].tolist()
        found = [self.entries[start:end] for start, end in zip(starts, ends, strict=True)]
        return [len(entries) for entries in found], np.concatenate([self.entries[:0], *found])


def spans(starts: Ints, lengths: Ints) -> Ints:
    """All of `range(start, start + length)`, one span after another."""
    offsets = starts.astype(np.int64) - (np.cumsum(lengths, dtype=np.int64) - lengths)
    places: Ints = np.repeat(offsets, lengths)
    places += np.arange(len(places))
    return places


def _pack(terms: Keys, entries: NDArray[Any]) -> NDArray[np.uint64]:
    """Numbers that sort by term, then by unit. Like the files, this is little-endian."""
    halves = np.empty((len(terms), 2), np.uint32)
    halves[:, 0], halves[:, 1] = entries, terms
    return halves.view(np.uint64).ravel()


def _run_bounds(ordered: NDArray[Any]) -> Ints:
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)
