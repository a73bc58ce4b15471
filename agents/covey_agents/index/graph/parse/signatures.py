"""How many arguments a function takes, and how many a call passes."""

import math
import re

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.extract import self_parameter
from covey_agents.index.graph.parse.facts import Binding

_ANY_NUMBER = re.compile("splat|spread|variadic|^params$")
_NOT_PASSED = re.compile("separator|self_parameter|receiver_parameter|attribute")


def arguments_of(call: Node) -> list[Node] | None:
    """None where their number cannot be told, as in `f(*items)`."""
    listed = call.child_by_field_name("arguments")
    if listed is None or not listed.type.startswith("argument"):
        return None
    given = nodes.parts(listed)
    return None if any(_ANY_NUMBER.search(each.type) for each in given) else given


def arity(function: Binding) -> tuple[int, float]:
    """The fewest and the most arguments, without the object that a method is called on."""
    listed = function.token.parent and function.token.parent.child_by_field_name("parameters")
    rules = function.scope.file.language.rules
    if not listed or not rules.strict_arity or function.kind == "property":
        return 0, math.inf
    if any(_ANY_NUMBER.search(each.type) for each in listed.children):
        return 0, math.inf
    parameters = [each for each in nodes.parts(listed) if not _is_unpassed(each)]
    body = function.body
    if body and (body.extends or (rules.explicit_self and self_parameter(body))):
        parameters = parameters[1:]
    # Go writes `a, b int`.
    most = sum(len(each.children_by_field_name("name")) or 1 for each in parameters)
    optional = sum(any(part.type == "=" for part in each.children) for each in parameters)
    return most - optional, most


def accepts(function: Binding, call: Node | None) -> bool:
    """Whether the call could be one of this function."""
    if call is None or (given := arguments_of(call)) is None:
        return True
    fewest, most = arity(function)
    return fewest <= len(given) <= most


def parameter_index(parameter: Binding) -> int | None:
    """Its place among a call's arguments; None for `*rest` or a part of a pattern."""
    node = parameter.token
    if node.parent and node.parent.byte_range == (parameter.scope.start, parameter.scope.end):
        return 0  # `x => ...`
    if node.parent and not node.parent.type.endswith("parameters"):
        node = node.parent
    listed = node.parent
    if not listed or not listed.type.endswith("parameters") or listed.type == "type_parameters":
        return None
    if _ANY_NUMBER.search(node.type) or node.type in (
        "rest_pattern",
        "object_pattern",
        "array_pattern",
    ):
        return None
    before = nodes.parts(listed)[: nodes.parts(listed).index(node)]
    passed = [each for each in before if not _is_unpassed(each)]
    is_method = parameter.scope.file.language.rules.explicit_self and self_parameter(
        parameter.scope
    )
    return len(passed) - bool(is_method)


def _is_unpassed(parameter: Node) -> bool:
    """A mark such as `/`, or the object written as a parameter."""
    is_this = any(each.type == "this" for each in parameter.children[:1])
    return is_this or bool(_NOT_PASSED.search(parameter.type))
