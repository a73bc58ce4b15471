"""Subclasses, and the members that override one another."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from covey_agents.index.graph.references import references
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import (
    Instance,
    Symbol,
    distinct,
    merged,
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


def implements(graph: Resolver, symbol: Symbol, interface: Symbol) -> bool:
    return all(graph.classes.member(symbol, name) for name in _required(graph, interface))


def _required(graph: Resolver, interface: Symbol) -> list[str]:
    bodies = merged(map(graph.classes.bodies, graph.classes.lineage(interface)))
    return [key for body in bodies for key in body.names if not key.startswith("<")]


def member_key(member: Symbol) -> str:
    return member.name if member.binding.owner else member.key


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
        if implements(graph, owner, interface):
            yield Descent(owner, "implements", interface, guessed=True)
