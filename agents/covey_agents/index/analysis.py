"""Files to a segment. Python touches each distinct word once; numpy handles the occurrences."""

from array import array
from collections.abc import Iterable
from itertools import pairwise
from zlib import crc32

import numpy as np

from covey_agents.index import terms
from covey_agents.index.admission import CAP_BYTES, Verdict, judge
from covey_agents.index.chunks import Chunk, outline
from covey_agents.index.postings import Ints, Postings, spans
from covey_agents.index.segment import CHUNK, FILE, Field, Segment, pack_labels, unlabel
from covey_agents.index.terms import Keys


class Vocabulary(dict[bytes, int]):
    """Numbers words as they are met, and keeps each one's keys. Worth keeping between batches."""

    def __init__(self) -> None:
        self.exact, self.whole, self.sizes, self.parts = (array("I") for _ in range(4))

    def __missing__(self, word: bytes) -> int:
        parts, whole = terms.stems(word.decode())
        self.exact.append(crc32(word))
        self.whole.append(terms.key(whole) if whole else 0)
        self.sizes.append(len(parts))
        self.parts.extend(map(terms.key, parts))
        number = self[word] = len(self)
        return number


class _Text:
    """The words of one chunk after another."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._words: list[int] = []
        self._ends = [0]

    def add(self, blanked: bytes) -> None:
        self._words.extend(map(self._vocabulary.__getitem__, blanked.split()))
        self._ends.append(len(self._words))

    def keys(self) -> tuple[tuple[Keys, Ints], tuple[Keys, Ints], tuple[Keys, Ints]]:
        """The words as written, their parts in order, and all their stems; each with its chunk."""
        known = self._vocabulary
        words = np.array(self._words, np.intp)
        chunks = np.repeat(np.arange(len(self._ends) - 1, dtype=np.int32), np.diff(self._ends))
        sizes = np.array(known.sizes, np.intp)
        places = spans((np.cumsum(sizes) - sizes)[words], sizes[words])
        parts, part_chunks = np.array(known.parts)[places], np.repeat(chunks, sizes[words])
        wholes = np.array(known.whole)[words]
        compounds = np.flatnonzero(wholes)
        stems = np.concatenate([parts, wholes[compounds]])
        stem_chunks = np.concatenate([part_chunks, chunks[compounds]])
        return (np.array(known.exact)[words], chunks), (parts, part_chunks), (stems, stem_chunks)


def analyse(
    sources: Iterable[tuple[str, bytes | None]], vocabulary: Vocabulary, parse: bool = True
) -> Segment:
    """Index files given as (label, content). `segment.merge` adds what their paths say."""
    body, symbols = _Text(vocabulary), _Text(vocabulary)
    labels, verdicts, counts = [], [], []
    chunks: list[Chunk] = []
    for label, source in sources:
        name = unlabel(label)[1].rpartition("/")[2]
        verdict = judge(name, source)
        own = []
        if source and verdict <= Verdict.CAPPED:
            source = source[:CAP_BYTES]
            own = outline(name if parse else "", source)
            lines = terms.blank_separators(source).split(b"\n")
            for chunk in own:
                body.add(b" ".join(lines[chunk.start - 1 : chunk.end]))
                symbols.add(terms.blank_separators(chunk.symbol.encode()))
        labels.append(label)
        verdicts.append(verdict)
        counts.append(len(own))
        chunks += own

    file_of = np.repeat(np.arange(len(labels), dtype=np.int32), counts)
    fields, lengths = _fields(body, symbols, chunks, file_of)
    files = np.zeros(len(labels), FILE)
    files["verdict"], files["chunks"] = verdicts, counts
    files["length"] = np.bincount(file_of, lengths, len(labels))
    names = [chunk.symbol.encode() for chunk in chunks]
    rows = [
        (chunk.start, chunk.end, chunk.kind, length, len(name))
        for chunk, length, name in zip(chunks, lengths.tolist(), names, strict=True)
    ]
    letters = np.frombuffer(b"".join(names), np.uint8)
    return Segment(pack_labels(labels), files, np.array(rows, CHUNK), letters, fields)


def _fields(
    body: _Text, symbols: _Text, chunks: list[Chunk], file_of: Ints
) -> tuple[dict[Field, Postings], Ints]:
    (words, word_chunks), (parts, part_chunks), (stems, stem_chunks) = body.keys()
    symbol_stems, symbol_chunks = symbols.keys()[2]
    neighbours = part_chunks[:-1] == part_chunks[1:]
    defined = [_spellings(chunk.defines) for chunk in chunks]
    names = terms.keys([name for own in defined for name in own])
    name_chunks = np.repeat(np.arange(len(chunks)), [len(own) for own in defined])
    fields = {
        Field.STEM: Postings.tally(stems, file_of[stem_chunks]),
        Field.WORD: Postings.tally(words, file_of[word_chunks]),
        Field.SYMBOL: Postings.tally(symbol_stems, file_of[symbol_chunks]),
        Field.DEFINES: Postings.tally(names, file_of[name_chunks]),
        Field.CHUNK_STEM: Postings.tally(stems, stem_chunks),
        Field.CHUNK_PAIR: Postings.tally(
            terms.pair_keys(parts)[neighbours], part_chunks[1:][neighbours]
        ),
        Field.CHUNK_SYMBOL: Postings.tally(symbol_stems, symbol_chunks),
        Field.CHUNK_DEFINES: Postings.tally(names, name_chunks),
    }
    return fields, np.bincount(part_chunks, minlength=len(chunks))


def _spellings(qualified_names: Iterable[str]) -> list[str]:
    """`A.B.c` can be written as `c` and as `B.c`, and `$c` as `c`."""
    spellings = []
    for qualified in qualified_names:
        names = qualified.split(".")[-2:]
        spellings += [names[-1], *map(".".join, pairwise(names))]
        if names[-1].startswith("$"):
            spellings.append(names[-1][1:])
    return spellings
