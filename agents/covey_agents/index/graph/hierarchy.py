"""Subclasses, and the members that override one another."""

import posixpath
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

from covey_agents.index.graph.parse.signatures import arity
from covey_agents.index.graph.references import meaning, references, uses
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import stem
from covey_agents.index.graph.resolve.values import (
    Instance,
    Symbol,
    distinct,
    merged,
    symbols_in,
)


class Descent(NamedTuple):
    subclass: Symbol
    edge: str
    base: Symbol
    guessed: bool = False


def descendants(graph: Resolver, root: Symbol) -> Iterator[Descent]:
    """Direct subclasses first."""
    pending, seen = deque([root]), {root}
    while pending:
        base = pending.popleft()
        for descent in [*_subclasses(graph, base), *_implementers(graph, base)]:
            if descent.subclass not in seen:
                seen.add(descent.subclass)
                yield descent
                if descent.subclass.name and not descent.guessed:
                    pending.append(descent.subclass)


def ancestors(graph: Resolver, symbol: Symbol) -> Iterator[Descent]:
    for subclass in graph.classes.lineage(symbol):
        for body in graph.classes.bodies(subclass):
            for node, edge in body.bases:
                for base in graph.inference.typed(body.file, node):
                    if isinstance(base, Instance) and base.of != subclass:
                        yield Descent(subclass, _edge(subclass, edge, base.of), base.of)


def overridden(graph: Resolver, member: Symbol) -> tuple[Symbol, ...]:
    """The members of ancestors that it stands in for."""
    classes = graph.classes
    owner = classes.owner(member.binding)
    # In Rust's `impl Trait for Type`, the type may be built in, or another crate's.
    bases = [*(classes.bases(owner) if owner else ()), *classes.named_bases(member.scope)]
    above = merged(map(classes.lineage, bases))
    return merged(graph.classes.own_member(each, member_key(member)) for each in above)


def family(graph: Resolver, symbol: Symbol) -> tuple[Symbol, ...]:
    """All that must keep one name with it: overrides up and down, and its stubs."""
    others = namesakes(graph, symbol)
    found = {symbol: None}
    groups = [*_stubbed(others), _opaque(others), *_united(graph, symbol)]
    if symbol.is_member:
        groups += ({each, *overridden(graph, each)} for each in others)
    _join(found, groups)
    if symbol.is_member and not found.keys() >= set(others):
        groups += _mixed(graph, symbol)
        _join(found, groups)
    if symbol.is_member and symbol.file.language.rules.structural:
        _join_satisfied(graph, found, others, groups)
    return tuple(found)


def _join(found: dict[Symbol, None], groups: list[set[Symbol]]) -> None:
    """Adds every group that touches what is found, until none is left that does."""
    while new := {each for g in groups if not g.isdisjoint(found) for each in g} - found.keys():
        found.update(dict.fromkeys(sorted(new, key=lambda each: (each.file.path, each.line))))


def _mixed(graph: Resolver, member: Symbol) -> Iterator[set[Symbol]]:
    """A class with several bases makes one member of those that each base has."""
    language, classes = member.file.language, graph.classes
    if not language.rules.several_bases:
        return
    for file in graph.sources.parsed(
        graph.sources.matching(language.rules.several_bases, language.family)
    ):
        for scope in file.scopes:
            if len(scope.bases) > 1 and (mixed := classes.of_body(scope)):
                lineage = classes.lineage(mixed)
                yield set(merged(classes.own_member(each, member_key(member)) for each in lineage))


def _united(graph: Resolver, member: Symbol) -> Iterator[set[Symbol]]:
    """A use of `(a as A | B).name` needs the one name in both."""
    language, sources = member.file.language, graph.sources
    if not language.rules.union_types or member.is_local:
        return
    for file in sources.parsed(sources.mentioning(member.name, language.family)):
        for use in uses(file, member.name) if file.language.rules.union_types else ():
            if use.follows_dot:
                yield set(symbols_in(meaning(graph, use)))


def _join_satisfied(
    graph: Resolver, found: dict[Symbol, None], others: Sequence[Symbol], groups: list[set[Symbol]]
) -> None:
    """Go: adds the methods of the interfaces that these satisfy, and all that satisfy those."""
    compared: set[Symbol] = set()
    while pending := [each for each in found if each not in compared]:
        compared.update(pending)
        for one, other in product(pending, others):
            if other not in found and (
                _satisfies(graph, one, other) or _satisfies(graph, other, one)
            ):
                found[other] = None
        _join(found, groups)


def _satisfies(graph: Resolver, method: Symbol, required: Symbol) -> bool:
    """Whether its type, or one that embeds it, implements the interface that `required` is in."""
    interface = required.scope.definition
    is_required = required.binding.whole.type == "method_elem"
    if not interface or not is_required or method.kind != "method":
        return False
    owner = graph.classes.owner(method.binding)
    if not owner or arity(method.binding) != arity(required.binding):
        return False
    embedders = (each.subclass for each in descendants(graph, owner) if not each.guessed)
    return any(_implements(graph, each, Symbol.of(interface)) for each in chain([owner], embedders))


def _implements(graph: Resolver, symbol: Symbol, interface: Symbol) -> bool:
    return all(graph.classes.member(symbol, name) for name in _required(graph, interface))


def _required(graph: Resolver, interface: Symbol) -> list[str]:
    bodies = merged(map(graph.classes.bodies, graph.classes.lineage(interface)))
    return [key for body in bodies for key in body.names if not key.startswith("<")]


def member_key(member: Symbol) -> str:
    return member.name if member.binding.owner else member.key


def namesakes(graph: Resolver, symbol: Symbol) -> tuple[Symbol, ...]:
    """It and the other definitions of its name: members for a member, and else the rest."""
    if symbol.is_local:
        return ()
    paths = graph.sources.mentioning(symbol.name, symbol.file.language.family)
    found = distinct(
        Symbol.of(binding)
        for file in graph.sources.parsed(paths)
        for binding in file.by_name.get(symbol.name, ())
        if binding.kind not in ("import", "impl")
    )
    named = merged(symbols_in(graph.classes.canonical(each)) for each in found)
    return tuple(each for each in named if each.is_member == symbol.is_member and not each.is_local)


def _stubbed(symbols: Sequence[Symbol]) -> Iterator[set[Symbol]]:
    """Each definition in a `.pyi` or `.d.ts` file, with the code that it describes."""
    stubs = [each for each in symbols if each.file.path.endswith((".pyi", ".d.ts"))]
    for stub in stubs:
        alike = [each for each in symbols if each.qualified == stub.qualified and each not in stubs]
        beside = [each for each in alike if _module(each) == _module(stub)]
        # A JavaScript package keeps its types in one file, wherever the code is.
        scripts = [each for each in alike if each.file.language.name == "javascript"]
        yield {stub, *(beside or (scripts if len(scripts) == 1 else ()))}


def _opaque(symbols: Sequence[Symbol]) -> set[Symbol]:
    """A header's `typedef struct name name;`, and the struct in a file that includes it."""
    return {
        each
        for typedef in symbols
        if typedef.kind == "type"
        for struct in symbols
        if struct.kind == "struct"
        and any(f"/{typedef.file.path}".endswith(f"/{name}") for name in struct.file.includes)
        for each in (typedef, struct)
    }


def _module(symbol: Symbol) -> tuple[str, str]:
    return posixpath.dirname(symbol.file.path), stem(symbol.file.path)


def _edge(subclass: Symbol, written: str, base: Symbol) -> str:
    """C# writes an interface as it writes a base class."""
    return "implements" if base.kind == "interface" != subclass.kind else written


def _subclasses(graph: Resolver, base: Symbol) -> Iterator[Descent]:
    for reference in references(
        graph, [base], wanted=lambda use: bool(use.file.base_edge(use.position))
    ):
        if reference.edge in ("inherits", "implements"):
            subclass = graph.classes.of_body(reference.file.scope_at(reference.position))
            if subclass and subclass.kind != "type":
                edge = _edge(subclass, reference.edge, base)
                yield Descent(subclass, edge, base, reference.guessed)


def _implementers(graph: Resolver, interface: Symbol) -> Iterator[Descent]:
    """Go's types that have a method of each name in the interface."""
    language, classes = interface.file.language, graph.classes
    if interface.kind != "interface" or not language.rules.structural:
        return
    if not (names := _required(graph, interface)):
        return
    rarest = min(names, key=lambda name: len(graph.sources.mentioning(name, language.family)))
    methods = (b for b in graph.namespaces.declared(rarest, interface.file) if b.owner)
    for owner in distinct(filter(None, map(classes.owner, methods))):
        if _implements(graph, owner, interface):
            yield Descent(owner, "implements", interface, guessed=True)
