"""Every place that refers to a symbol, under its own name or an alias."""

import math
import posixpath
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import REACH, occurrences
from covey_agents.index.graph.resolve.strings import resolve_text
from covey_agents.index.graph.resolve.values import (
    EXTERNAL,
    UNKNOWN,
    Namespace,
    Other,
    Symbol,
    Values,
    symbols_in,
)
from covey_agents.index.paths import module_parts, role_of


@dataclass(frozen=True, slots=True)
class Use:
    """One occurrence of a word."""

    file: Facts
    position: int
    word: str
    node: Node  # the token, or the string or comment that holds it

    @property
    def line(self) -> int:
        breaks = self.file.source.count(b"\n", self.node.start_byte, self.position)
        return self.node.start_point[0] + breaks + 1

    @property
    def is_token(self) -> bool:
        names = self.file.language.expressions.names
        return self.node.type in names and nodes.name_of(self.node) == self.word

    @property
    def follows_dot(self) -> bool:
        before = self.file.source[max(0, self.position - REACH) : self.position]
        return before.rstrip().endswith((b".", b"->"))


@dataclass(frozen=True, slots=True)
class Reference(Use):
    edge: str  # defines, imports, inherits, implements, calls or references
    guessed: bool
    as_key: bool  # in `{name}`, it is the key that refers to the symbol and not the value


def uses(file: Facts, word: str) -> Iterator[Use]:
    for position in occurrences(file.source, word):
        node = nodes.spanning(file.root, position, position + len(word.encode()))
        yield Use(file, position, word, node)


def meaning(graph: Resolver, use: Use) -> Values:
    """What the word names there; nothing if it is only text."""
    try:
        if not use.is_token:
            return resolve_text(graph, use.file, use.node, use.position, use.word)
        values = graph.names.resolve(use.file, use.node) or UNKNOWN
    except RecursionError:  # a chain of hundreds of calls
        return UNKNOWN
    return EXTERNAL if isinstance(values[0], Namespace) and _is_full_path(use) else values


def _is_full_path(use: Use) -> bool:
    """Whether it is part of Java's `a.b.C`, which no import or scope could make ours."""
    language, parent = use.file.language, use.node.parent
    return (
        language.rules.closed_types
        and parent is not None
        and parent.type in language.expressions.paths
    )


def is_unknown(values: Values) -> bool:
    return any(value is Other.UNKNOWN or isinstance(value, Namespace) for value in values)


def edge_of(use: Use) -> str:
    file, start = use.file, use.node.start_byte
    if not use.is_token:
        called = file.source.startswith(b"(", use.position + len(use.word))
        return "calls" if called else "references"
    binding = file.imported.get(start) or file.bindings.get(start)
    if binding and start not in file.shorthands:
        return "imports" if binding.kind == "import" else "defines"
    grammar = file.language.expressions
    scope = file.scope_at(start)
    for base, edge in scope.bases:
        head = nodes.child(base, 0) if base.type in grammar.elements else base
        if head and nodes.last_name(grammar, head) == use.node:
            return edge
    return "calls" if nodes.is_called(grammar, use.node) else "references"


def enclosing(file: Facts, position: int) -> Symbol | None:
    """The named function or class, or the top-level variable, whose code holds a position."""
    for scope in file.scope_at(position).outwards():
        if scope.definition and scope.definition.name and scope.definition.key:
            return Symbol.of(scope.definition)
    variable = file.variable_at(position)
    return Symbol.of(variable) if variable else None


def references(
    graph: Resolver,
    targets: Collection[Symbol],
    budget: int | None = None,
    wanted: Callable[[Use], bool] | None = None,
) -> Iterator[Reference]:
    """The references to symbols of one name, from the nearest files first.

    It stops after `budget` bytes of source. Where `wanted` is false, nothing is resolved.
    """
    first = next(iter(targets))
    pending = deque((path, first.name) for path in _files_to_read(graph, first))
    pending += (job for each in targets for job in _default_importers(graph, each.file, targets))
    seen: set[tuple[str, str]] = set()
    left = math.inf if budget is None else budget
    while pending:
        path, word = job = pending.popleft()
        size = len(graph.sources.text(path))
        if job in seen or size > left or not (file := graph.sources.facts(path)):
            continue
        seen.add(job)
        left -= size
        for use in uses(file, word):
            imported = use.position in file.imported or use.position in file.bindings
            if wanted and not imported and not wanted(use):
                continue
            if reference := _refers(graph, use, first, targets):
                yield reference
                if reference.edge == "imports" and not reference.guessed:
                    pending += _aliases(graph, reference, first.name, targets)


def _files_to_read(graph: Resolver, symbol: Symbol) -> list[str]:
    home = symbol.file.path
    if symbol.is_local and symbol.kind != "parameter":
        return [home]

    def distance(path: str) -> tuple[int, bool, int]:
        return role_of(path), path != home, -posixpath.commonprefix([path, home]).count("/")

    paths = graph.sources.mentioning(symbol.name, symbol.file.language.family)
    return sorted({home, *paths}, key=lambda path: (*distance(path), path))


def _refers(
    graph: Resolver, use: Use, first: Symbol, targets: Collection[Symbol]
) -> Reference | None:
    readings = [(meaning(graph, use), False)]
    if use.node.start_byte in use.file.shorthands:
        readings.append((graph.names.resolve_key(use.file, use.node), True))
    for values, as_key in readings:
        hits = [value for value in values if value in targets]
        if hits or (is_unknown(values) and _could_be(use, first, as_key)):
            guessed = len(hits) < len(values)
            return Reference(
                use.file, use.position, use.word, use.node, edge_of(use), guessed, as_key
            )
    return None


def _could_be(use: Use, target: Symbol, as_key: bool) -> bool:
    """Whether a token that could not be resolved is worth a guess."""
    file, language = use.file, use.file.language
    if use.word != target.name or target.is_local:
        return False
    if not use.is_token:  # in a macro's body
        return language.family == "c" and use.follows_dot == target.is_member
    if as_key or use.node.start_byte in file.keys:
        return target.is_member and (target.kind == "field" or not language.rules.explicit_self)
    if nodes.qualifier(language.expressions, use.node):
        return target.is_member or language.rules.imports in ("crate", "include")
    return not target.is_member or language.rules.implicit_self


def _importers(graph: Resolver, file: Facts) -> set[str]:
    """The files that may import this one, since they name it."""
    family = file.language.family
    names = module_parts(file.path)
    if names[-1] in ("lib", "src", "index") or len(names) < file.path.count("/") + 1:
        # A folder's entry point is also imported as `..`, or by its package's name.
        return {path for path, each in graph.sources.languages.items() if each.family == family}
    return set(graph.sources.mentioning(names[-1], family))


def _aliases(
    graph: Resolver, reference: Reference, name: str, targets: Collection[Symbol]
) -> Iterator[tuple[str, str]]:
    file = reference.file
    binding = file.imported.get(reference.position) or file.bindings[reference.position]
    if binding.name == "default":
        yield from _importing_whole(graph, file, targets)
    elif binding.name != name:
        yield file.path, binding.name
        if binding.scope.kind in ("module", "exports"):
            importers = _importers(graph, file)
            mentions = graph.sources.mentioning(binding.name, file.language.family)
            yield from ((path, binding.name) for path in mentions if path in importers)


def _default_importers(
    graph: Resolver, file: Facts, targets: Collection[Symbol]
) -> Iterator[tuple[str, str]]:
    exported = file.main or file.sole
    if exported and any(each in targets for each in graph.names.denote(file, exported)):
        yield from _importing_whole(graph, file, targets)


def _importing_whole(
    graph: Resolver, file: Facts, targets: Collection[Symbol]
) -> Iterator[tuple[str, str]]:
    """The names that other files choose for a module's default export."""
    for importer in graph.sources.parsed(sorted(_importers(graph, file))):
        for binding in importer.bindings.values():
            if binding.kind == "import" and binding.module:
                named = binding.member and nodes.name_of(binding.member) != "default"
                if not named and set(symbols_in(graph.linker.follow(binding))) & set(targets):
                    yield importer.path, binding.name
