"""The questions that `code_graph` answers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from covey_agents.index.graph.ask import edges
from covey_agents.index.graph.ask.edges import Item
from covey_agents.index.graph.ask.impact import impact
from covey_agents.index.graph.ask.render import as_line, as_mermaid
from covey_agents.index.graph.ask.repomap import repository_map
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import Symbol, distinct
from covey_agents.index.graph.symbols import ambiguous, check_place, find, tidy_path
from covey_agents.index.syntax import CLASS_KINDS, language_of
from covey_agents.workspace.wording import counted, shown, some
from covey_protocol.errors import Code, CoveyError

Query = Literal[
    "def",
    "refs",
    "callers",
    "callees",
    "subclasses",
    "bases",
    "outline",
    "imports",
    "importers",
    "impact",
    "tests",
    "map",
]

DEFAULT_ITEMS, MAX_ITEMS = 50, 10_000
DEFAULT_TOKENS, MAX_TOKENS = 1000, 100_000
# A name with more definitions than this must be qualified.
MAX_TARGETS = 8
MAX_TESTS = 20

_OF_SYMBOL: dict[str, Callable[[Resolver, Symbol], Iterable[Item]]] = {
    "def": lambda graph, symbol: [edges.definition(symbol)],
    "refs": edges.refs,
    "callers": edges.callers,
    "callees": edges.callees,
    "subclasses": edges.subclasses,
    "bases": edges.bases,
    "outline": edges.members,
}
_OF_PLACE: dict[str, Callable[[Resolver, str], Iterable[Item]]] = {
    "outline": edges.contents,
    "imports": edges.imports,
    "importers": edges.importers,
}


class Answer(Struct):
    text: str
    definitions: list[Item] = []  # what was asked about
    results: list[Item] = []
    total: int = 0
    tests: list[str] = []
    mermaid: str = ""


def answer(
    graph: Resolver, query: Query, subject: str, path: str | None, limit: int | None
) -> Answer:
    """`subject` is a symbol, a file or a folder. `path` says where a symbol is defined."""
    place = _as_place(graph, query, subject, path)
    if query == "map":
        tokens = min(limit or DEFAULT_TOKENS, MAX_TOKENS)
        return Answer(repository_map(graph.sources, place or "", tokens))
    symbols = find(graph, subject, path) if place is None else ()
    if query in ("subclasses", "bases", "outline"):
        symbols = tuple(each for each in symbols if each.kind in CLASS_KINDS) or symbols
    if len(symbols) > MAX_TARGETS and query != "def":
        raise ambiguous(subject, symbols)
    roots = [] if query == "def" else [edges.definition(symbol) for symbol in symbols]
    limit = min(limit or DEFAULT_ITEMS, MAX_ITEMS)
    if query in ("impact", "tests"):
        return _impact(graph, query, symbols, place, roots, limit)
    if place is None:
        found = [item for symbol in symbols for item in _OF_SYMBOL[query](graph, symbol)]
    else:
        found = list(_OF_PLACE[query](graph, place))
    return _listing(roots, sorted(distinct(found), key=lambda item: item.guessed), limit)


def _as_place(graph: Resolver, query: Query, subject: str, path: str | None) -> str | None:
    """The file or folder that is asked about; None for a symbol."""
    place = tidy_path(subject or path or "")
    if query in ("map", "imports", "importers"):
        return check_place(graph, place)
    if query not in ("outline", "impact", "tests"):
        return None
    if not subject and not path and query != "outline":
        raise CoveyError(Code.INVALID_INPUT, f"{query} needs a symbol or a path")
    known = place in graph.sources.files or place in graph.sources.folders
    looks_like_path = ":" not in place and ("/" in place or language_of(place))
    return check_place(graph, place) if known or looks_like_path else None


def _impact(
    graph: Resolver,
    query: Query,
    symbols: Sequence[Symbol],
    place: str | None,
    roots: list[Item],
    limit: int,
) -> Answer:
    items, paths, unfollowed = impact(graph, symbols, [] if place is None else [place])
    tests = list(map(shown, paths))
    if query == "tests":
        result = _listing([], [Item(path, "file", path, 1, 1) for path in tests], limit)
    else:
        result = _listing(roots, sorted(items, key=lambda item: item.guessed), limit)
        result.text += f"\nTests: {some(tests, MAX_TESTS) or 'none found'}"
    if unfollowed:
        result.text += f"\nThe users of {counted(unfollowed, 'definition')} were not followed."
    result.tests = tests[:MAX_ITEMS]
    return result


def _listing(roots: list[Item], items: list[Item], limit: int) -> Answer:
    results = items[:limit]
    several = len(roots) > 1 or len({item.to for item in results}) > 1
    lines = [f"{root.kind} {root.symbol} at {root.path}:{root.start_line}" for root in roots]
    lines += [as_line(item, several) for item in results] or ["None found."]
    if len(items) > limit:
        lines.append(f"{len(items) - limit:,} more; raise the limit to see them.")
    return Answer("\n".join(lines), roots, results, len(items), [], as_mermaid(results, roots))
