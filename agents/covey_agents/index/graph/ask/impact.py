"""What a change may affect: its users, their users, and so on as far as the tests."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from covey_agents.index.graph.ask.edges import Item, incoming, site
from covey_agents.index.graph.references import enclosing
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import stem
from covey_agents.index.graph.resolve.values import Symbol, distinct
from covey_agents.index.graph.symbols import defined_in, is_within
from covey_agents.index.paths import Role, module_parts, role_of

DEPTH = 3
# Past the first step, it reads this much source at most, spent on the rarest names first.
MAX_BYTES = 6 << 20
MAX_SYMBOLS = 300
_TEST_MARKS = ("test_{}", "{}_test", "{}_tests", "{}test", "{}tests", "{}_spec", "spec_{}", "{}")


class Impact(NamedTuple):
    items: list[Item]  # nearest first
    tests: list[str]  # files, likeliest first
    unfollowed: int  # affected definitions whose own users were not looked for


def impact(graph: Resolver, symbols: Iterable[Symbol], paths: Iterable[str] = ()) -> Impact:
    """Of changing some symbols, and any of the top-level definitions at some paths."""
    sources = graph.sources
    exact = distinct(symbols)
    changed = [path for place in paths for path in sources.languages if is_within(path, place)]
    files = sources.parsed(changed[:MAX_SYMBOLS])
    level = [*exact, *(each for file in files for each in _outermost(defined_in(file)))]
    seen: set[Symbol | str] = set(level)
    items: list[Item] = []
    weights: Counter[str] = Counter()
    read: set[str] = set()
    left, followed, unfollowed = MAX_BYTES, 0, 0
    for depth in range(DEPTH):
        following, level = level, []
        for symbol in sorted(following, key=lambda each: len(_mentions(graph, each))):
            unread = set(_mentions(graph, symbol)) - read
            cost = sum(len(sources.text(path)) for path in unread)
            if symbol not in exact and (cost > left or followed >= MAX_SYMBOLS):
                unfollowed += 1
                continue
            left, followed = max(0, left - cost), followed + 1
            read |= unread
            for use, edge, guessed in incoming(graph, symbol):
                user, path = enclosing(use.file, use.position), use.file.path
                if edge == "defines" or (guessed and depth):
                    continue
                is_test = role_of(path) is Role.TEST
                weights[path] += is_test * (1 if guessed else 10) * 10 ** (DEPTH - depth)
                if edge != "imports" and (user or path) not in seen:
                    seen.add(user or path)
                    items.append(site(use, edge, symbol.qualified, guessed))
                    level += [_as_used(graph, user)] if user and not guessed and not is_test else []
    homes = [*changed, *(symbol.file.path for symbol in exact)]
    return Impact(items, _ranked_tests(graph, homes, weights), unfollowed + len(level))


def _outermost(symbols: Iterable[Symbol]) -> Iterable[Symbol]:
    for symbol in symbols:
        holder = symbol.scope.definition
        if symbol.scope.kind in ("module", "namespace", "exports") or (
            holder and holder.kind == "module"
        ):
            yield symbol


def _mentions(graph: Resolver, symbol: Symbol) -> tuple[str, ...]:
    if symbol.is_local:
        return ()
    return graph.sources.mentioning(symbol.name, symbol.file.language.family)


def _as_used(graph: Resolver, symbol: Symbol) -> Symbol:
    """Nobody calls a constructor or a special method by name: they use its class."""
    special = symbol.name.startswith("__") or symbol.key.startswith("<")
    if special or symbol.name == symbol.file.language.rules.initializer:
        body = symbol.binding.body if symbol.kind == "impl" else None
        return (
            graph.classes.of_body(body) if body else graph.classes.owner(symbol.binding)
        ) or symbol
    return graph.classes.settle(symbol)[0]


def _ranked_tests(graph: Resolver, changed: list[str], weights: Counter[str]) -> list[str]:
    """Changed tests, then tests named after a changed file, then the rest by their references."""
    names = {
        mark.format(stem(module_parts(path)[-1]).lower())
        for path in changed
        for mark in _TEST_MARKS
    }
    tests = [path for path in graph.sources.languages if role_of(path) is Role.TEST]
    named = {path for path in tests if stem(path).lower() in names}
    # Of several tests with the right name, those that use the code are the ones meant.
    named = {path for path in named if weights[path]} or (named if len(named) <= 2 else set())
    own = set(changed)
    found = [path for path in tests if weights[path] or path in named or path in own]
    return sorted(found, key=lambda path: (path not in own, path not in named, -weights[path]))
