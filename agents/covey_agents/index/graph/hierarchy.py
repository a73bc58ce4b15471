"""Subclasses, and the members that override one another."""

import posixpath
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from covey_agents.index.graph.references import references
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import stem
from covey_agents.index.graph.resolve.values import Instance, Symbol, distinct, merged, symbols_in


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
    owner = graph.classes.owner(member.binding)
    above = graph.classes.lineage(owner)[1:] if owner else ()
    return merged(graph.classes.own_member(each, member_key(member)) for each in above)


def family(graph: Resolver, symbol: Symbol) -> tuple[Symbol, ...]:
    """All that must keep one name with it: overrides up and down, and its stubs."""
    namesakes = _namesakes(graph, symbol)
    found = dict.fromkeys([symbol, *(each for each in namesakes if _is_stub(each, symbol))])
    if not symbol.is_member:
        return tuple(found)
    above = {each: overridden(graph, each) for each in namesakes}
    groups = [{each, *above[each]} for each in namesakes]
    _join(found, groups)
    if len(found) < len(namesakes):
        _join(found, [*groups, *_mixed(graph, symbol)])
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


def member_key(member: Symbol) -> str:
    return member.name if member.binding.owner else member.key


def _namesakes(graph: Resolver, symbol: Symbol) -> tuple[Symbol, ...]:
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


def _is_stub(one: Symbol, other: Symbol) -> bool:
    """Whether one describes the other, from a `.pyi` or `.d.ts` file beside it."""
    first, second = one.file.path, other.file.path
    return (
        first.endswith((".pyi", ".d.ts")) != second.endswith((".pyi", ".d.ts"))
        and (posixpath.dirname(first), stem(first)) == (posixpath.dirname(second), stem(second))
        and one.qualified == other.qualified
    )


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
    names = [
        key
        for each in classes.lineage(interface)
        for body in classes.bodies(each)
        for key in body.names
    ]
    if not names:
        return
    rarest = min(names, key=lambda name: len(graph.sources.mentioning(name, language.family)))
    methods = (b for b in graph.linker.declared(rarest, interface.file) if b.owner)
    for owner in distinct(filter(None, map(classes.owner, methods))):
        if all(classes.member(owner, name) for name in names):
            yield Descent(owner, "implements", interface, guessed=True)
