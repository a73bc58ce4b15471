"""The type that is asked of an object literal or a closure, by where it stands."""

from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import CALLABLE_SCOPES, Facts, Scope
from covey_agents.index.graph.parse.signatures import accepts, parameter_index
from covey_agents.index.graph.resolve.inference import elements
from covey_agents.index.graph.resolve.values import (
    UNKNOWN,
    Container,
    Signature,
    Values,
    classes_in,
    merged,
    symbols_in,
)

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver


def expected(graph: "Resolver", file: Facts, node: Node) -> Values:
    inference, place = graph.inference, node.parent
    if place is None:
        return ()
    match place.type:
        case "parenthesized_expression" | "ternary_expression" | "binary_expression":
            return expected(graph, file, place)
        case "as_expression" | "satisfies_expression":
            return inference.typed(file, nodes.child(place, 1)) + expected(graph, file, place)
        case "return_statement" | "arrow_function":
            function = file.scope_at(place.start_byte).nearest(*CALLABLE_SCOPES)
            return inference.typed(file, function.returns)
        case "assignment_expression":
            return inference.evaluate(file, nodes.child(place, "left"))
        case "array":
            return elements(expected(graph, file, place))
        case "pair" if place.parent:
            around, key = expected(graph, file, place.parent), nodes.name_of(place.children[0])
            return inference.values_of(graph.names.members(around, key, file)) + elements(around)
        case "arguments" | "argument_list" if place.parent:
            return _of_argument(graph, file, place.parent, nodes.parts(place).index(node))
    # A variable, field or parameter. Java writes the type before the declarator.
    declared = nodes.child(place, "type") or (place.parent and nodes.child(place.parent, "type"))
    return inference.typed(file, declared)


def expected_parameter(graph: "Resolver", file: Facts, closure: Node, index: int) -> Values:
    """What a closure's parameter holds, by the function type or interface that it fills."""
    types = expected(graph, file, closure)
    if index == 0 and all(isinstance(each, Container) for each in types):
        return elements(types) or UNKNOWN  # Java's `Consumer<T>`
    functions = [each.scope for each in types if isinstance(each, Signature)]
    for interface in classes_in(types):
        methods = [each.binding.body for each in graph.classes.all_own_members(interface)]
        functions += filter(None, methods if len(methods) == 1 else [])
    return merged(_of_parameter(graph, each, index) for each in functions) or UNKNOWN


def _of_argument(graph: "Resolver", file: Facts, call: Node, index: int) -> Values:
    callee = nodes.child(call, file.language.expressions.calls.get(call.type, 0))
    values = graph.inference.evaluate(file, callee)
    named = merged(graph.classes.initializers(each) or [each] for each in symbols_in(values))
    overloads = (each for symbol in named for each in symbol.bindings if accepts(each, call))
    functions = [each.body for each in overloads if each.body]
    functions += (each.scope for each in values if isinstance(each, Signature))
    return merged(_of_parameter(graph, each, index) for each in functions)


def _of_parameter(graph: "Resolver", function: Scope, index: int) -> Values:
    listed = (b for named in function.names.values() for b in named if b.kind == "parameter")
    typed = (each for each in listed if parameter_index(each) == index)
    return merged(graph.inference.typed(function.file, each.type) for each in typed)
