"""The source files of one tree: their text, their facts, and which of them mention a name."""

import copy
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Protocol

from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.parse.summary import Summary
from covey_agents.index.graph.resolve.values import Symbol
from covey_agents.index.languages import LANGUAGES
from covey_agents.index.languages.language import Language
from covey_agents.index.syntax import language_of
from covey_protocol.errors import Code, CoveyError

# A larger file is data or a bundle. It is left unparsed, and a rename says so.
MAX_SOURCE_BYTES = 2 << 20
# The most that one question may parse.
MAX_QUESTION_BYTES = 40 << 20

# How far around a word to look, in bytes, since a line may be of any length.
REACH = 300

_WORD = frozenset(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")
_WORDS_ONLY = bytes(byte if byte in _WORD else ord(" ") for byte in range(256))
# Indexing every word costs about as much as this many scans for one.
SCANS_BEFORE_INDEXING = 40


class Blobs(Protocol):
    def text(self, blob: str) -> bytes: ...
    def facts(self, path: str, language: Language, blob: str) -> Facts: ...
    def summary(self, language: Language, blob: str) -> Summary: ...


def occurrences(text: bytes, name: str) -> Iterator[int]:
    """Where the name stands as a whole word."""
    word = name.encode()
    at = text.find(word) if word else -1
    while at >= 0:
        end = at + len(word)
        if (not at or text[at - 1] not in _WORD) and (end == len(text) or text[end] not in _WORD):
            yield at
        at = text.find(word, end)


def line_at(text: bytes, position: int) -> bytes:
    """The line around a position, or as much of a very long one as is within reach."""
    return line_before(text, position) + text[position : position + REACH].partition(b"\n")[0]


def line_before(text: bytes, position: int) -> bytes:
    return text[max(0, position - REACH) : position].rpartition(b"\n")[2]


def is_header(path: str) -> bool:
    return posixpath.splitext(path)[1].startswith((".h", ".i"))


def stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


class Sources:
    def __init__(self, files: dict[str, str], blobs: Blobs) -> None:
        """`files` maps every path to the id of its blob."""
        self.files, self._blobs = files, blobs
        self.languages = {
            path: LANGUAGES[name]
            for path in sorted(files)
            if (name := language_of(path)) and ".min." not in path
        }
        self._scan = lru_cache(maxsize=4096)(self._mentions)
        self._scans = 0
        self._parsed: dict[str, Facts] = {}
        self._parsed_bytes = 0
        self._words = lru_cache(maxsize=None)(self._word_index)
        self.of_family = lru_cache(maxsize=None)(self._texts)

    def for_question(self, mentioning: Callable[[str], Iterable[str]] | None = None) -> "Sources":
        """A view that parses no file twice, however small the shared cache.

        `mentioning` is an index that says which files hold a word, so that few need be read.
        """
        view = copy.copy(self)
        view._parsed = {}
        if mentioning:
            view._scan = lru_cache(maxsize=None)(
                lambda name, family: tuple(
                    path
                    for path in mentioning(name)
                    if path in self.languages and self.languages[path].family == family
                )
            )
        return view

    def edited(self, blobs: dict[str, str]) -> "Sources":
        """With other text in a few of its files. Only those are searched again."""
        after = copy.copy(self)
        after.files = self.files | blobs
        after._parsed = {path: file for path, file in self._parsed.items() if path not in blobs}
        after._parsed_bytes = 0
        after.of_family = lru_cache(maxsize=None)(after._texts)

        def scan(name: str, family: str) -> tuple[str, ...]:
            kept = (path for path in self._scan(name, family) if path not in blobs)
            changed = (path for path in blobs if self.languages[path].family == family)
            return tuple(sorted([*kept, *(path for path in changed if after.mentions(path, name))]))

        after._scan = lru_cache(maxsize=None)(scan)
        return after

    def summary(self, path: str) -> Summary:
        return self._blobs.summary(self.languages[path], self.files[path])

    def text(self, path: str) -> bytes:
        return self._blobs.text(self.files[path])

    def facts(self, path: str) -> Facts | None:
        if path not in self.languages or len(self.text(path)) > MAX_SOURCE_BYTES:
            return None
        if path not in self._parsed:
            self._parsed_bytes += len(self.text(path))
            if self._parsed_bytes > MAX_QUESTION_BYTES:
                raise CoveyError(
                    Code.TOO_LARGE,
                    f"answering takes more than {MAX_QUESTION_BYTES >> 20} MB of source; "
                    "ask about a rarer name or a smaller folder",
                )
            self._parsed[path] = self._blobs.facts(path, self.languages[path], self.files[path])
        return self._parsed[path]

    def parsed(self, paths: Iterable[str]) -> Iterator[Facts]:
        return filter(None, map(self.facts, paths))

    def mentioning(self, name: str, family: str | None = None) -> tuple[str, ...]:
        """The source files that hold the name as a word, sorted."""
        if family:
            return self._scan(name, family)
        families = {language.family for language in self.languages.values()}
        return tuple(sorted(path for each in families for path in self._scan(name, each)))

    def naming(self, symbol: Symbol) -> Iterator[Facts]:
        """The files of its language that hold its name."""
        return self.parsed(self.mentioning(symbol.name, symbol.file.language.family))

    def mentions(self, path: str, name: str) -> bool:
        return next(occurrences(self.text(path), name), None) is not None

    def declaring(
        self, name: str, language: Language, among: Iterable[str] | None = None
    ) -> list[str]:
        """The files that mention the name on a line that could declare it."""
        pattern = re.compile(
            language.rules.declaration_line.replace(b"NAME", re.escape(name.encode()))
        )
        return [
            path
            for path in (self.mentioning(name, language.family) if among is None else among)
            for text in [self.text(path)]
            if any(pattern.search(line_at(text, at)) for at in occurrences(text, name))
        ]

    def matching(self, pattern: bytes, family: str) -> list[str]:
        search = re.compile(pattern).search
        return [path for path, text in self.of_family(family) if search(text)]

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """The source files directly in each folder that has any below it."""
        folders: dict[str, list[str]] = {"": []}
        for path in self.languages:
            folder = posixpath.dirname(path)
            folders.setdefault(folder, []).append(path)
            while (folder := posixpath.dirname(folder)) not in folders:
                folders[folder] = []
        return folders

    def _texts(self, family: str) -> list[tuple[str, bytes]]:
        paths = (path for path, language in self.languages.items() if language.family == family)
        return [(path, text) for path in paths if len(text := self.text(path)) <= MAX_SOURCE_BYTES]

    def _word_index(self, family: str) -> dict[bytes, list[str]]:
        index: defaultdict[bytes, list[str]] = defaultdict(list)
        for path, text in self.of_family(family):
            for word in set(text.translate(_WORDS_ONLY).split()):
                index[word].append(path)
        return index

    def _mentions(self, name: str, family: str) -> tuple[str, ...]:
        word = name.encode()
        self._scans += 1
        if self._scans > SCANS_BEFORE_INDEXING and _WORD.issuperset(word):
            return tuple(self._words(family).get(word, ()))
        found = (path for path, text in self.of_family(family) if word in text)
        return tuple(path for path in found if self.mentions(path, name))
