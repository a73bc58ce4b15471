"""Whether a name or an object may be a library's. Libraries are not read, so this is evidence."""

from collections.abc import Iterator

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Binding, Facts
from covey_agents.index.graph.rename.library_names import NEUTRAL, folded
from covey_agents.index.graph.resolve.arguments import Given
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import (
    MAX_COMPARED,
    Instance,
    Module,
    Super,
    Symbol,
    symbols_in,
)
from covey_agents.index.syntax import CLASS_KINDS, text_of

# How many expressions to visit in search of where an object came from.
MAX_STEPS = 200


def is_on_library_object(graph: Resolver, file: Facts, member: Node) -> bool:
    """Whether a member that could not be resolved is of an object that a library made."""
    holder = nodes.qualifier(file.language.expressions, member)
    is_missing = not symbols_in(graph.names.resolve(file, member))
    if holder is None or (is_missing and _is_inherited(graph, file, holder)):
        return True
    pending = [(file, holder)]
    seen: set[tuple[str, int]] = set()
    while pending and len(seen) < MAX_STEPS:
        file, node = pending.pop()
        if (file.path, node.id) not in seen:
            seen.add((file.path, node.id))
            if _is_from_library(graph, file, node):
                return True
            pending += ((home, each) for home, each in _origins(graph, file, node) if each)
    return False


def _is_from_library(graph: Resolver, file: Facts, node: Node) -> bool:
    grammar = file.language.expressions
    if node.type not in grammar.names or folded(text_of(node)) in NEUTRAL:
        return False
    values = graph.names.resolve(file, node)
    if any(isinstance(value, Symbol | Module | Instance | Super) for value in values):
        return False
    if holder := nodes.qualifier(grammar, node):
        return text_of(holder) in ("self", "this") and _is_inherited(graph, file, holder)
    # The repository defines no such name, unless a macro's body binds it.
    return not (node.parent and node.parent.type in grammar.token_lists)


def _is_inherited(graph: Resolver, file: Facts, holder: Node) -> bool:
    """Whether a member that the object's class lacks may come from a library's class."""
    classes = [
        each.of
        for each in graph.inference.evaluate(file, holder)
        if isinstance(each, Instance | Super)
    ]
    return any(edge == "inherits" for each in classes for edge in graph.classes.library_bases(each))


def _origins(graph: Resolver, file: Facts, node: Node) -> Iterator[Given]:
    """The expressions and types that the node's value comes from."""
    grammar = file.language.expressions
    if node.type in grammar.calls or node.type in grammar.generics:
        head = nodes.child(node, grammar.calls.get(node.type, 0))
        if not _is_given_ours(graph, file, node, head):
            yield file, head
    elif node.type in grammar.token_lists:
        yield file, node.prev_named_sibling
    elif node.type in grammar.unions:
        yield from ((file, part) for part in nodes.parts(node))
    elif node.type not in grammar.names:
        inner = {**grammar.through, **grammar.elements, **grammar.casts}.get(node.type)
        yield file, nodes.last_name(grammar, node) if inner is None else nodes.child(node, inner)
    elif symbols := symbols_in(graph.names.resolve(file, node)):
        for symbol in symbols:
            for binding in symbol.bindings[:MAX_COMPARED]:
                yield from _sources_of(graph, binding)
    elif folded(text_of(node)) not in NEUTRAL:
        yield file, nodes.qualifier(grammar, node)


def _sources_of(graph: Resolver, binding: Binding) -> Iterator[Given]:
    file, body = binding.scope.file, binding.body
    if binding.kind in CLASS_KINDS:
        return
    written = [binding.type, binding.value, binding.each, binding.entered, binding.second]
    written += [body.returns, *body.results] if body else []
    written += [value for _, value in file.reassigned.get(binding.key, ())]
    yield from ((file, node) for node in written)
    if binding.kind == "parameter" and not binding.type:
        yield from graph.arguments.given(binding)


def _is_given_ours(graph: Resolver, file: Facts, node: Node, head: Node | None) -> bool:
    """`Future<Ours>` and `wrap(Ours())` may well give back one of the repository's objects."""
    after = (each for each in nodes.parts(node) if head and each.start_byte >= head.end_byte)
    names = file.language.expressions.names
    tokens = (leaf for each in after for leaf in nodes.leaves(each) if leaf.type in names)
    return any(
        symbol.kind in CLASS_KINDS
        for token in tokens
        for symbol in symbols_in(graph.names.resolve(file, token))
    )
