"""The index of one tree: the live files of a few segments, read as if they were one."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey_agents.index import terms
from covey_agents.index.admission import Verdict
from covey_agents.index.chunks import Kind, commit_trailer
from covey_agents.index.paths import Role
from covey_agents.index.postings import Ints
from covey_agents.index.segment import CHUNK, FILE, Field, Segment, unlabel
from covey_agents.index.terms import Keys


class Part(NamedTuple):
    segment: Segment
    dropped: Sequence[int] = ()
    commits: bool = False


class Matches(NamedTuple):
    """One entry for each term and live file or chunk that has it."""

    term: Ints
    """Its position among the terms that were looked up."""
    unit: Ints
    times: Ints


class Passage(NamedTuple):
    """A chunk. Its blob id and lines name it in every tree."""

    path: str
    blob: str
    start_line: int
    end_line: int
    kind: Kind
    symbol: str
    role: Role


class TreeIndex:
    """Files and chunks are numbered through the segments, dropped ones included. The numbers
    differ between two indexes of one tree; nothing else does."""

    def __init__(self, tree: str, parts: Sequence[Part], blob: Callable[[str], bytes]) -> None:
        self.tree, self.blob, self._parts = tree, blob, parts
        segments = [part.segment for part in parts]
        files = np.concatenate([np.empty(0, FILE), *(segment.files for segment in segments)])
        self._first_file = np.cumsum([0, *(len(each.files) for each in segments)]).tolist()
        self._first_chunk = np.cumsum([0, *(len(each.chunks) for each in segments)]).tolist()
        self._labels = [label for segment in segments for label in segment.label_list]
        self._verdicts: Ints = files["verdict"]
        self.roles: Ints = files["role"].astype(np.intp)
        self.lengths: NDArray[np.float64] = files["length"].astype(float)
        self.chunk_counts: Ints = files["chunks"].astype(np.intp)
        self.chunk_starts: Ints = np.cumsum(self.chunk_counts) - self.chunk_counts
        self.live = np.ones(len(files), bool)
        for part, first in zip(parts, self._first_file, strict=False):
            self.live[first + np.array(part.dropped, np.intp)] = False
            if part.commits:
                self.roles[first : first + len(part.segment.files)] = Role.COMMIT
        self.searchable = self.live & (self.chunk_counts > 0)
        self.searchable_count = int(self.searchable.sum())
        self.is_source = (self.searchable & (self.roles == Role.SOURCE)).astype(float)
        self.source_count = int(self.is_source.sum())
        self._line_ends = lru_cache(256)(lambda blob_id: _line_ends(blob(blob_id)))
        self.chunk_count = int(self.chunk_counts[self.live].sum())
        self._live_chunks = np.repeat(self.live, self.chunk_counts)

    @cached_property
    def relative_lengths(self) -> NDArray[np.float64]:
        """Each file's length, as a multiple of the mean."""
        total = float(self.lengths[self.live].sum())
        return self.lengths * (self.searchable_count / (total or 1))

    @cached_property
    def paths(self) -> list[str]:
        return [unlabel(label)[1] for label in self._labels]

    @cached_property
    def folders(self) -> Ints:
        """A number for each file's folder. All that hold no source file are number 0."""
        folders = [path.rpartition("/")[0] for path in self.paths]
        with_source = dict.fromkeys(compress(folders, self.is_source.tolist()))
        numbers = {folder: number for number, folder in enumerate(with_source, 1)}
        return np.array([numbers.get(folder, 0) for folder in folders], np.intp)

    @cached_property
    def folder_lengths(self) -> NDArray[np.float64]:
        """Of the source files in each folder."""
        return np.bincount(self.folders, self.lengths * self.is_source).astype(float)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each live file's number, by its label."""
        return {self._labels[file]: file for file in self._in_tree()}

    @cached_property
    def chunks(self) -> NDArray[Any]:
        return np.concatenate([np.empty(0, CHUNK), *(part.segment.chunks for part in self._parts)])

    def verdicts(self) -> Counter[Verdict]:
        return Counter(map(Verdict, self._verdicts[self._in_tree()].tolist()))

    def path(self, file: int) -> str:
        return self.paths[file]

    def changed_by(self, commit: int) -> list[str]:
        """The paths that are recorded for a commit, which is one of the files here."""
        return commit_trailer(self.blob(unlabel(self._labels[commit])[0]))[1]

    def text(self, passage: Passage) -> str:
        ends = self._line_ends(passage.blob)
        start, end = ends[passage.start_line - 1] + 1, ends[passage.end_line]
        return self.blob(passage.blob)[start:end].decode(errors="replace")

    def file_of(self, chunk: int) -> int:
        return int(self.chunk_starts.searchsorted(chunk, "right")) - 1

    def passage(self, chunk: int) -> Passage:
        file = self.file_of(chunk)
        part = bisect_right(self._first_chunk, chunk) - 1
        segment, own = self._parts[part].segment, chunk - self._first_chunk[part]
        start, end, kind, *_ = segment.chunks[own].item()
        blob, path = unlabel(self._labels[file])
        role = Role(self.roles.item(file))
        return Passage(path, blob, start, end, Kind(kind), segment.symbol(own), role)

    def mentioning(self, name: str) -> list[str]:
        """The files that have this exact identifier anywhere; rarely, one that does not."""
        words = sorted(set(terms.words(name)))
        files, found = np.unique(self.find(Field.WORD, terms.keys(words)).unit, return_counts=True)
        return self._paths(files[found == len(words)])

    def defining(self, name: str) -> list[str]:
        """The files that define `name` or `Owner.name`."""
        return self._paths(self.find(Field.DEFINES, terms.keys([name])).unit)

    def find(self, field: Field, keys: Keys) -> Matches:
        firsts = self._first_chunk if field.of_chunks else self._first_file
        live = self._live_chunks if field.of_chunks else self.live
        found = []
        for part, first in zip(self._parts if len(keys) else (), firsts, strict=False):
            counts, entries = part.segment.fields[field].find(keys)
            if len(entries):
                units = (entries >> 8).astype(np.intp) + first
                matches = Matches(np.arange(len(keys)).repeat(counts), units, entries & 255)
                found.append(only(matches, live[units]) if part.dropped else matches)
        if len(found) < 2:
            return found[0] if found else _NO_MATCHES
        return Matches(*map(np.concatenate, zip(*found, strict=True)))

    def _in_tree(self) -> list[int]:
        return [int(file) for file in np.flatnonzero(self.live & (self.roles != Role.COMMIT))]

    def _paths(self, files: Ints) -> list[str]:
        return sorted(map(self.path, files[self.roles[files] != Role.COMMIT].tolist()))


_NO_MATCHES = Matches(*(np.empty(0, np.intp) for _ in Matches._fields))


def _line_ends(source: bytes) -> Ints:
    breaks = (np.frombuffer(source, np.uint8) == ord("\n")).nonzero()[0]
    return np.concatenate([[-1], breaks, [len(source)]])


def only(matches: Matches, wanted: NDArray[np.bool_]) -> Matches:
    kept = wanted.nonzero()[0]
    return Matches(matches.term[kept], matches.unit[kept], matches.times[kept])
