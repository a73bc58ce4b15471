"""A name that is passed to one of the repository's Rust macros, which may make a member of it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.resolve.values import Values, merged, symbols_in

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver


def as_member(graph: "Resolver", file: Facts, token: Node) -> Values:
    """What the `name` of `m!(name)` is, where the macro writes `Type::$it` or `object.$it`."""
    arguments = token.parent
    call = arguments and arguments.parent
    if not arguments or not call or call.type != "macro_invocation":
        return ()
    given, callee = _between_commas(arguments), nodes.child(call, "macro")
    if [token] not in given or not callee:
        return ()
    name = nodes.name_of(token)
    return merged(
        graph.names.members(graph.inference.evaluate(macro.file, holder), name, macro.file)
        for macro in symbols_in(graph.names.denote(file, callee))
        for rule in macro.binding.whole.named_children
        for holder in _holders(rule, given.index([token]))
    )


def _between_commas(brackets: Node) -> list[list[Node]]:
    groups: list[list[Node]] = [[]]
    for each in brackets.children[1:-1]:
        if each.type == ",":
            groups.append([])
        else:
            groups[-1].append(each)
    return groups


def _holders(rule: Node, index: int) -> Iterator[Node]:
    """What the rule's body puts before the parameter at an index."""
    pattern, body = nodes.child(rule, "left"), nodes.child(rule, "right")
    if not pattern or not body:
        return
    groups = _between_commas(pattern)
    repeats = any(each.type == "token_repetition_pattern" for each in groups[-1])
    group = groups[index] if index < len(groups) else groups[-1] if repeats else []
    parameter = next((leaf for each in group for leaf in nodes.leaves(each)), None)
    for leaf in nodes.leaves(body) if parameter and parameter.type == "metavariable" else ():
        mark = leaf.prev_sibling
        if parameter and leaf.text == parameter.text and mark and mark.type in (".", "::"):
            yield mark.prev_sibling or mark
