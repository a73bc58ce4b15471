"""The `search` capability: ranked chunks, each with the lines of it that match best."""

import hashlib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from covey_agents.index.languages import LANGUAGES
from covey_agents.index.paths import Role
from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.ranker import Ranked, rank
from covey_agents.index.syntax import language_of
from covey_agents.index.view import TreeIndex
from covey_agents.search.excerpts import Excerpts
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import did_you_mean

Source = Literal["code", "docs", "commits"]

_SOURCES: dict[Role, Source] = {Role.DOC: "docs", Role.COMMIT: "commits"}
_SNIPPET_LINES = 3
_PROSE_LANGUAGES = {"md": "markdown", "mdx": "markdown", "markdown": "markdown", "rst": "rst"}
_CACHED_HITS = 2000

_results: WeakKeyDictionary[TreeIndex, LRUCache[bytes, list[Ranked]]] = WeakKeyDictionary()


class Hit(msgspec.Struct, frozen=True):
    path: str
    """For a commit, its id."""
    start_line: int
    end_line: int
    symbol: str
    score: float
    source: Source
    snippet: str


def source_of(role: Role) -> Source:
    return _SOURCES.get(role, "code")


def describe(index: TreeIndex, query: Query, ranked: list[Ranked]) -> list[Hit]:
    excerpts = Excerpts(index, query)
    return [
        Hit(
            shown(passage.path),
            passage.start_line,
            passage.end_line,
            passage.symbol,
            float(f"{score:.4g}"),
            source_of(passage.role),
            excerpts.best_lines(passage, _SNIPPET_LINES),
        )
        for passage, score, *_ in ranked
    ]


class Request(NamedTuple):
    query: str
    limit: int
    per_file: int | None
    source: Source | None
    path: str | None
    language: str | None


def find(
    index: TreeIndex, request: Request, query: Query, bonuses: Mapping[int, float]
) -> list[Ranked]:
    """Results are kept with the index of their tree, so they cannot go stale."""
    key = hashlib.sha256(msgspec.msgpack.encode([request, list(bonuses.items())])).digest()
    results = _results.setdefault(index, LRUCache(_CACHED_HITS, lambda found: len(found) + 1))
    if key not in results:
        allowed = _allowed_files(index, request.source, request.path, request.language)
        results[key] = rank(index, query, request.limit, request.per_file, allowed, bonuses)
    return results[key]


def _allowed_files(
    index: TreeIndex, source: Source | None, path: str | None, language: str | None
) -> NDArray[np.bool_]:
    allowed = index.searchable.copy()
    if source:
        allowed &= np.isin(index.roles, [role for role in Role if source_of(role) == source])
    if pattern := (path or "").removeprefix("./").strip("/").removesuffix("/."):
        allowed &= [pattern == "." or _is_under(own, pattern) for own in index.paths]
    if language:
        name = _language_named(language)
        allowed &= [_language_of(own) == name for own in index.paths]
    return allowed


def _is_under(path: str, pattern: str) -> bool:
    """A file, a folder or a glob, in which `*` crosses folders."""
    if path == pattern or path.startswith(pattern + "/"):
        return True
    is_glob = "*" in pattern or "?" in pattern or "[" in pattern
    return is_glob and fnmatchcase(path, pattern.replace("**/", "*"))


def _language_of(path: str) -> str | None:
    language = language_of(path) or _PROSE_LANGUAGES.get(path.rpartition(".")[2].lower())
    return "typescript" if language == "tsx" else language


def _language_named(written: str) -> str:
    """A language's name, or one of its extensions."""
    name = {"c++": "cpp", "c#": "csharp"}.get(written.lower(), written.lower())
    known = sorted({*LANGUAGES, *_PROSE_LANGUAGES.values()} - {"tsx"})
    if found := name if name in known else _language_of(f".{name}"):
        return found
    hint = did_you_mean(name, known) or f": use one of {', '.join(known)}"
    raise CoveyError(Code.INVALID_ARGUMENTS, f"unknown language '{written}'{hint}")
