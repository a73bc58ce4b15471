"""What to do with each capture that binds no name."""

import re
from collections.abc import Callable

from tree_sitter import Node

from covey_agents.index.graph.parse.facts import CALLABLE_SCOPES, Facts, Scope, Star
from covey_agents.index.graph.parse.nodes import leaves
from covey_agents.index.syntax import text_of

Match = dict[str, Node]


def path_of(node: Node) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text_of(node)))


def _note_base(facts: Facts, match: Match, node: Node) -> None:
    scope = facts.scope_at(match.get("scope.class", node).start_byte)
    if scope.parent and (scope.start, scope.end) == node.byte_range:
        scope = scope.parent  # the base is itself a definition, as in `typedef struct`
    if scope.kind in ("class", "record"):
        scope.bases += ((node, "implements" if "implements" in match else "inherits"),)


def _function_at(facts: Facts, node: Node) -> Scope:
    scope = facts.scope_at(node.start_byte)
    if scope.parent and (scope.start, scope.end) == node.byte_range:
        scope = scope.parent  # the node is itself a function
    return scope.nearest(*CALLABLE_SCOPES)


def _note_returns(facts: Facts, match: Match, node: Node) -> None:
    _function_at(facts, node).returns = node


def _note_result(facts: Facts, match: Match, node: Node) -> None:
    _function_at(facts, node).results += (node,)


def _note_extends(facts: Facts, match: Match, node: Node) -> None:
    _function_at(facts, node).extends = node


def _note_each(facts: Facts, match: Match, node: Node) -> None:
    scope = facts.scope_at(match["variable"].start_byte)
    if scope.kind == "comprehension" and not scope.outside:
        scope.outside = node


def _note_outer(facts: Facts, match: Match, node: Node) -> None:
    scope = facts.scope_at(node.start_byte)
    scope.outer = {**(scope.outer or {}), text_of(node): next(iter(match))}


def _note_star(facts: Facts, match: Match, node: Node) -> None:
    module = text_of(match["module"]) if "module" in match else None
    facts.scope_at(node.start_byte).stars += (Star(module, node, "everywhere" in match),)


def _note_namespace(facts: Facts, match: Match, node: Node) -> None:
    scope = facts.scope_at(node.start_byte) if "scope.namespace" in match else facts.module
    scope.namespace = path_of(node)
    _ignore(facts, match, node)


def _note_key(facts: Facts, match: Match, node: Node) -> None:
    facts.keys[node.start_byte] = facts.keys.get(node.start_byte) or match.get("of")


def _ignore(facts: Facts, match: Match, node: Node) -> None:
    facts.ignored.update(leaf.start_byte for leaf in leaves(node))


NOTES: dict[str, Callable[[Facts, Match, Node], object]] = {
    "base": _note_base,
    "implements": _note_base,
    "returns": _note_returns,
    "result": _note_result,
    "extends": _note_extends,
    "each": _note_each,
    "global": _note_outer,
    "nonlocal": _note_outer,
    "star": _note_star,
    "namespace": _note_namespace,
    "internal": lambda facts, match, node: facts.internal.append(node),
    "key": _note_key,
    "spelled": lambda facts, match, node: facts.keys.pop(node.start_byte, None),
    "module": _ignore,
    "ignore": _ignore,
    "shorthand": lambda facts, match, node: facts.shorthands.add(node.start_byte),
    "label": lambda facts, match, node: facts.labels.add(node.start_byte),
    "include": lambda facts, match, node: facts.includes.update(
        {text_of(node).strip("<>"): node.start_byte}
    ),
    "public": lambda facts, match, node: facts.public.append(node),
    "main": lambda facts, match, node: setattr(facts, "main", node),
    "sole": lambda facts, match, node: setattr(facts, "sole", node),
    "reassigned": lambda facts, match, node: facts.reassigned.setdefault(text_of(node), []).append(
        (node, match["value"])
    ),
}
