"""A tree's cards, the most useful first."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from hashlib import sha256
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from covey_agents.index.admission import CAP_BYTES, Verdict, as_indexed, judge
from covey_agents.index.chunks import Chunk, Kind, outline
from covey_agents.index.paths import Role, module_parts, role_of
from covey_agents.index.vectors.cards import Card
from covey_agents.index.vectors.spaces import Sort
from covey_agents.workspace.store import EMPTY_TREE, LINK, Store
from covey_agents.workspace.text import as_text
from covey_agents.workspace.wording import shown

MOST_CARDS = 100_000
CHUNK_WORDS, FILE_WORDS = 48, 96
SIGNIFICANT_LINES = 5

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_COMMENT = re.compile(r'"""(.*?)(?:"""|\Z)|/\*(.*?)(?:\*/|\Z)|(?://|# )([^\n]*)', re.DOTALL)
_LEGAL = re.compile(r"copyright|licen[cs]e", re.IGNORECASE)


class File(NamedTuple):
    path: str
    blob: str
    role: Role


class Piece(NamedTuple):
    file: File
    chunk: Chunk
    text: str

    @property
    def digest(self) -> str:
        return sha256(" ".join(self.text.split()).encode()).hexdigest()[:32]

    @property
    def significant(self) -> bool:
        """Worth a summary: a definition of some length, or the first part of a long one."""
        chunk = self.chunk
        defined = chunk.kind in (Kind.CLASS, Kind.FUNCTION) and chunk.symbol in chunk.defines
        return defined and chunk.end - chunk.start + 1 >= SIGNIFICANT_LINES


class Deck:
    """The files of a tree, or those that differ from the tree `since`."""

    def __init__(self, store: Store, tree: str, since: str | None = None) -> None:
        self._store, self._outline = store, cache(self._read_outline)
        changes = store.changes(since or EMPTY_TREE, tree)
        self._files = [
            File(path, new.id, role_of(path))
            for path, _, new in changes
            if new and new.mode != LINK and shown(path) == path
        ]

    def files(self, *roles: Role) -> list[File]:
        """The largest first: they are the likeliest to be what a query is after."""
        sized = [(self._store.size(file.blob), file) for file in self._files if file.role in roles]
        return [file for size, file in sorted(sized, reverse=True) if size <= CAP_BYTES]

    def pieces(self, file: File) -> list[Piece]:
        lines = as_text(self._store.blob(file.blob)).split("\n")
        return [Piece(file, c, "\n".join(lines[c.start - 1 : c.end])) for c in self._outline(file)]

    def all_pieces(self, *roles: Role) -> Iterator[Piece]:
        return chain.from_iterable(map(self.pieces, self.files(*roles)))

    def _read_outline(self, file: File) -> list[Chunk]:
        name, source = file.path.rpartition("/")[2], as_indexed(self._store.blob(file.blob))
        return outline(name, source) if judge(name, source) is Verdict.INDEXED else []


def cards_of(
    store: Store, tree: str, since: str | None, summaries: Mapping[str, str]
) -> Iterator[Card]:
    """Summaries were asked for, so they lead. Then the files take turns: filling one file after
    another ranks worse while half done, since it favours those that came first."""
    deck = Deck(store, tree, since)

    def cards() -> Iterator[Card]:
        for piece in deck.all_pieces(Role.SOURCE) if summaries else ():
            if summary := summaries.get(piece.digest):
                yield _card("prose", "summary", piece, f"{_title(piece)}: {summary}")
        for file in deck.files(Role.SOURCE):
            if pieces := deck.pieces(file):
                yield _file_card(pieces)
        for roles in ([Role.SOURCE], [Role.DOC], [Role.TEST, Role.EXAMPLE]):
            rounds = zip_longest(*map(deck.pieces, deck.files(*roles)))
            yield from map(_chunk_card, filter(None, chain.from_iterable(rounds)))

    return islice(cards(), MOST_CARDS)


def _file_card(pieces: list[Piece]) -> Card:
    """Its name, its opening comment and what it defines."""
    first = pieces[0]
    about = _words(_comments(first.text)) if first.chunk.kind is Kind.TEXT else []
    names = sorted((each.chunk.symbol for each in pieces), key=lambda name: name.count("."))
    words = [*about[: FILE_WORDS // 3], *dict.fromkeys(_words(" ".join(names)))]
    text = f"{_module(first.file, 3)}: {' '.join(words[:FILE_WORDS])}"
    whole = first._replace(chunk=first.chunk._replace(symbol=""))
    return _card("code", "file", whole, text)


def _chunk_card(piece: Piece) -> Card:
    prose = piece.file.role is Role.DOC
    if prose:
        words = piece.text.split(maxsplit=CHUNK_WORDS)
    else:
        # What its author says of it, then the words of the code, each once.
        said = _words(_comments(piece.text))[: CHUNK_WORDS * 2 // 3]
        words = [*said, *(w for w in dict.fromkeys(_words(piece.text)) if w not in said)]
    text = f"{_title(piece)}: {' '.join(words[:CHUNK_WORDS])}"
    return _card("prose" if prose else "code", piece.chunk.kind.name.lower(), piece, text)


def _card(sort: Sort, kind: str, piece: Piece, text: str) -> Card:
    file, chunk = piece.file, piece.chunk
    place = {"path": file.path, "blob": file.blob, "line": chunk.start, "symbol": chunk.symbol}
    return Card(sort, text[:1000], place | {"kind": kind})


def _title(piece: Piece) -> str:
    return " ".join([_module(piece.file, 2), *_words(piece.chunk.symbol)])


def _module(file: File, parts: int) -> str:
    return " ".join(_words(" ".join(module_parts(file.path)[-parts:])))


def _comments(code: str) -> str:
    found = ("".join(groups) for groups in _COMMENT.findall(code))
    return " ".join(comment for comment in found if not _LEGAL.search(comment))


def _words(text: str) -> list[str]:
    """Identifiers in plain words, which is what a model for prose was trained on."""
    return [word.lower() for word in _WORD.findall(text[:8000])]
