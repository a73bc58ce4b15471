"""A segment: the index of some files, never changed once written, and read by mapping it."""

import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from covey_agents.index import terms
from covey_agents.index.paths import is_commit_id, module_parts, role_of
from covey_agents.index.postings import MOST_UNITS, Ints, Postings, spans
from covey_protocol.errors import Code, CoveyError

FILE = np.dtype([("verdict", "u1"), ("role", "u1"), ("chunks", "u4"), ("length", "u4")])
CHUNK = np.dtype(
    [("start", "u4"), ("end", "u4"), ("kind", "u1"), ("length", "u4"), ("symbol_bytes", "u2")]
)
_ALIGNMENT = 64


class Field(StrEnum):
    """Each is an inverted index of its own, over chunks if its name says so, else over files."""

    STEM = auto()
    WORD = auto()
    """Identifiers, exactly as written."""
    SYMBOL = auto()
    """The stems of the names that a file defines."""
    DEFINES = auto()
    """Those names as written, alone and as `Owner.name`."""
    PATH = auto()
    """The stems of the path."""
    MODULE = auto()
    """Each ending of the path, without its extension: `c`, `b/c`, `a/b/c`."""
    CHUNK_STEM = auto()
    CHUNK_PAIR = auto()
    """Each two stems that follow one another."""
    CHUNK_SYMBOL = auto()
    CHUNK_DEFINES = auto()

    @property
    def of_chunks(self) -> bool:
        return self.startswith("chunk")


_PATH_FIELDS = (Field.PATH, Field.MODULE)


@dataclass(frozen=True, eq=False)
class Segment:
    labels: NDArray[np.uint8]
    """For each file, its blob id, a space and its path, ended by a NUL."""
    files: NDArray[Any]
    chunks: NDArray[Any]
    symbols: NDArray[np.uint8]
    fields: dict[Field, Postings]

    @property
    def finished(self) -> bool:
        """False for a batch, which can be searched only once `merge` has added its paths."""
        return Field.PATH in self.fields

    @cached_property
    def label_list(self) -> list[str]:
        return self.labels.tobytes().decode(errors="surrogateescape").split("\0")[:-1]

    @cached_property
    def chunk_starts(self) -> Ints:
        return _starts(self.files["chunks"])

    @cached_property
    def symbol_starts(self) -> Ints:
        return _starts(self.chunks["symbol_bytes"])

    def symbol(self, chunk: int) -> str:
        start, end = self.symbol_starts[chunk : chunk + 2].tolist()
        return self.symbols[start:end].tobytes().decode()

    def write(self, out: BinaryIO) -> None:
        arrays = {name: getattr(self, name) for name in _COLUMNS}
        for field, postings in self.fields.items():
            arrays |= {f"{field}.{part}": array for part, array in postings._asdict().items()}
        out.write(msgspec.json.encode({name: len(array) for name, array in arrays.items()}) + b"\n")
        for array in arrays.values():
            out.write(bytes(-out.tell() % _ALIGNMENT))
            out.write(np.ascontiguousarray(array).view(np.uint8).data)

    @classmethod
    def map(cls, path: Path) -> "Segment":
        """Raises ValueError if the file is cut short or is not a segment."""
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        lengths = msgspec.json.decode(mapped.readline(), type=dict[str, int])
        arrays, offset = {}, mapped.tell()
        for name, length in lengths.items():
            offset += -offset % _ALIGNMENT
            arrays[name] = np.frombuffer(mapped, _COLUMNS.get(name, np.uint32), length, offset)
            offset += arrays[name].nbytes
        fields = {
            field: Postings(*(arrays[f"{field}.{part}"] for part in Postings._fields))
            for field in Field
            if f"{field}.terms" in arrays
        }
        return cls(**{name: arrays[name] for name in _COLUMNS}, fields=fields)


_COLUMNS: dict[str, Any] = {"labels": np.uint8, "files": FILE, "chunks": CHUNK, "symbols": np.uint8}


class Selection(NamedTuple):
    """Some of a segment's files, each with the label that it is to have."""

    segment: Segment
    files: list[int]
    labels: list[str]

    @classmethod
    def whole(cls, segment: Segment) -> "Selection":
        return cls(segment, list(range(len(segment.files))), segment.label_list)

    def left_out(self) -> list[int]:
        return sorted(set(range(len(self.segment.files))).difference(self.files))


def label(blob: str, path: str) -> str:
    return f"{blob} {path}"


def unlabel(label: str) -> tuple[str, str]:
    blob, _, path = label.partition(" ")
    return blob, path


def pack_labels(labels: Sequence[str]) -> NDArray[np.uint8]:
    text = "".join(f"{label}\0" for label in labels)
    return np.frombuffer(text.encode(errors="surrogateescape"), np.uint8)


def merge(selections: Sequence[Selection]) -> Segment:
    """One segment of the selected files. All that depends on a file's folder is made here, so
    a file that moves is not read again."""
    files: list[NDArray[Any]] = []
    chunks: list[NDArray[Any]] = []
    symbols = []
    file_numbers, chunk_numbers = [], []
    for segment, chosen, _ in selections:
        own = spans(segment.chunk_starts[chosen], segment.files["chunks"][chosen])
        file_numbers.append(_renumber(len(segment.files), np.array(chosen), sum(map(len, files))))
        chunk_numbers.append(_renumber(len(segment.chunks), own, sum(map(len, chunks))))
        files.append(segment.files[chosen])
        chunks.append(segment.chunks[own])
        letters = spans(segment.symbol_starts[own], chunks[-1]["symbol_bytes"])
        symbols.append(segment.symbols[letters])

    if sum(map(len, chunks)) > MOST_UNITS:
        raise CoveyError(Code.TOO_LARGE, f"an index holds at most {MOST_UNITS:,} chunks")
    labels = [label for selection in selections for label in selection.labels]
    paths = [unlabel(label)[1] for label in labels]
    fields = _path_fields(paths)
    for field in Field:
        if field not in _PATH_FIELDS:
            postings = [selection.segment.fields[field] for selection in selections]
            numbers = chunk_numbers if field.of_chunks else file_numbers
            fields[field] = Postings.merge(list(zip(postings, numbers, strict=True)))
    table = np.concatenate(files)
    table["role"] = [role_of(path) for path in paths]
    return Segment(
        pack_labels(labels), table, np.concatenate(chunks), np.concatenate(symbols), fields
    )


def _path_fields(paths: list[str]) -> dict[Field, Postings]:
    modules = [module_parts(path) for path in paths]
    names = {name for module in modules for name in module}
    stems = {name: [terms.key(stem) for stem in _stems_of(name)] for name in names}
    endings = (["/".join(module[start:]) for start in range(len(module))] for module in modules)
    return {
        Field.PATH: _postings(
            [[key for name in parts for key in stems[name]] for parts in modules]
        ),
        Field.MODULE: _postings([[terms.key(ending) for ending in own] for own in endings]),
    }


def _stems_of(name: str) -> list[str]:
    """A commit's id counts only whole: its pieces would match `404` or `a` by chance."""
    stems = terms.all_stems(name)
    return stems[-1:] if is_commit_id(name) else stems


def _postings(keys_by_file: list[list[int]]) -> Postings:
    keys = np.array([key for own in keys_by_file for key in own], np.uint32)
    files = np.repeat(np.arange(len(keys_by_file)), [len(own) for own in keys_by_file])
    return Postings.tally(keys, files)


def _renumber(total: int, kept: Ints, first: int) -> Ints:
    numbers = np.full(total, -1, np.int32)
    numbers[kept] = np.arange(first, first + len(kept))
    return numbers


def _starts(lengths: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
