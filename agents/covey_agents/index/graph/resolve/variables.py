"""What a variable, a field or a parameter holds."""

from itertools import islice
from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.extract import self_parameter
from covey_agents.index.graph.parse.facts import CALLABLE_SCOPES, Binding, Facts
from covey_agents.index.graph.parse.signatures import parameter_index
from covey_agents.index.graph.resolve.expected import expected_parameter
from covey_agents.index.graph.resolve.inference import MAX_OPTIONS, elements
from covey_agents.index.graph.resolve.values import (
    UNKNOWN,
    Container,
    Instance,
    Memo,
    Symbol,
    Value,
    Values,
    merged,
    symbols_in,
)
from covey_agents.index.syntax import CLASS_KINDS, FUNCTION_KINDS, text_of

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver

_STANDS_FOR_ITSELF = CLASS_KINDS | FUNCTION_KINDS | {"namespace", "declaration", "macro"}
# A name that is bound in more places than this is not looked into at all.
MAX_BINDINGS = 200


class Variables:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._passed: Memo[Value] = Memo()

    def held(self, symbol: Symbol, use: Node | None) -> Values:
        """A use of a local variable sees only the assignments that may reach it."""
        if len(symbol.bindings) > MAX_BINDINGS:
            return UNKNOWN
        bindings = [binding for binding in symbol.bindings if binding.kind != "import"]
        file, inference = symbol.file, self._graph.inference
        if all(binding.kind in _STANDS_FOR_ITSELF for binding in bindings):
            return (symbol,)
        if self._graph.classes.has_attachments(symbol):
            return (Instance(symbol),)
        if getter := next((binding for binding in bindings if binding.kind == "property"), None):
            return inference.returned(getter)
        if use and symbol.is_local:
            function = symbol.scope.nearest(*CALLABLE_SCOPES)
            if file.scope_at(use.start_byte).nearest(*CALLABLE_SCOPES) is function:
                bindings = _reaching(bindings, use)
        # Rust may declare a name again; in Python the annotation holds for the whole scope.
        annotated = bindings if file.language.rules.ordered_locals else symbol.bindings
        declared = next((inference.typed(file, b.type) for b in annotated if b.type), UNKNOWN)
        if declared != UNKNOWN:
            return declared
        if len(bindings) > MAX_OPTIONS:
            return UNKNOWN
        return merged([*map(self._assigned, bindings), self._reassigned(symbol)])

    def _assigned(self, binding: Binding) -> Values:
        file, graph = binding.scope.file, self._graph
        inference = graph.inference
        if binding.kind in _STANDS_FOR_ITSELF:
            return (Symbol.of(binding),)
        if binding.each:
            return _looped_over(inference.evaluate(file, binding.each))
        if binding.entered:
            managers = inference.evaluate(file, binding.entered)
            return merged(map(inference.result, graph.names.members(managers, "__enter__", file)))
        if binding.second or binding.variant:
            return self._unpacked(binding)
        if binding.kind in ("variable", "parameter") and binding.token.start_byte in file.keys:
            return inference.values_of(graph.names.resolve_key(file, binding.token))  # `{name}`
        if binding.kind == "parameter" and not binding.type:
            return self._passed.get(binding, lambda: self._parameter(binding))
        if binding.kind == "constant" and not binding.value:
            owner = graph.classes.owner(binding)
            return (Instance(owner),) if owner and owner.kind == "enum" else UNKNOWN
        if binding.name in file.reassigned and binding.whole.named_children == [binding.token]:
            return ()  # `let name;`
        return inference.evaluate(file, binding.value)

    def _parameter(self, parameter: Binding) -> Values:
        """Of one with no declared type."""
        function, graph = parameter.scope, self._graph
        is_self = function.file.language.rules.explicit_self and self_parameter(function)
        if is_self is parameter and (owner := graph.classes.enclosing(function)):
            return (owner if parameter.name in ("cls", "klass") else Instance(owner),)
        file, index = function.file, parameter_index(parameter)
        if function.definition or index is None:
            return graph.arguments.passed(parameter)
        closure = nodes.spanning(file.root, function.start, function.end)
        if index == 0 and (visited := _visited_by(file, closure)):
            held = graph.inference.evaluate(file, visited)
            if any(isinstance(each, Container) for each in held):
                return _looped_over(held)
        return expected_parameter(graph, file, closure, index)

    def _unpacked(self, binding: Binding) -> Values:
        """The `b` of Go's `a, b := call()` or of Rust's `Enum::Variant(b)`."""
        file, graph = binding.scope.file, self._graph
        head = binding.variant or (binding.second and nodes.child(binding.second, "function"))
        found: list[Values] = []
        for symbol in symbols_in(graph.names.denote(file, head)) if head else ():
            field, index = ("body", 0) if binding.variant else ("result", 1)
            types = symbol.binding.whole.child_by_field_name(field)
            found.append(graph.inference.typed(symbol.file, types and nodes.child(types, index)))
        return merged(found) or UNKNOWN

    def _reassigned(self, symbol: Symbol) -> Values:
        file = symbol.file
        return merged(
            self._graph.inference.evaluate(file, value)
            for token, value in file.reassigned.get(symbol.key, ())
            if symbol.scope.start <= token.start_byte < symbol.scope.end
            if symbol in symbols_in(self._graph.names.resolve(file, token))
        )


def _looped_over(values: Values) -> Values:
    keyed = any(isinstance(value, Container) and value.keyed for value in values)
    return UNKNOWN if keyed else elements(values)


def _visited_by(file: Facts, closure: Node) -> Node | None:
    """The `items` of `items.map(closure)`."""
    grammar = file.language.expressions
    # C# wraps each argument in a node of its own.
    call = next((n for n in islice(nodes.ancestors(closure), 3) if n.type in grammar.calls), None)
    callee = call and nodes.child(call, grammar.calls[call.type])
    token = callee and nodes.last_name(grammar, callee)
    return nodes.qualifier(grammar, token) if token and text_of(token) in grammar.visitors else None


def _reaching(bindings: list[Binding], use: Node) -> list[Binding]:
    """The assignments whose value a use may see: the last that surely ran, and any that may."""
    position = use.start_byte
    before = [b for b in bindings if (b.value or b.each or b.token).end_byte <= position]
    start = 0
    for index, binding in enumerate(before):
        block = binding.whole.parent
        if block and binding.value and nodes.contains(block, position):
            start = index
    reaching = before[start:]
    node: Node | None = use
    while node and reaching and not nodes.contains(node, reaching[0].token.start_byte):
        if node.type.startswith(("for", "while", "loop")):  # a later turn sees later assignments
            reaching += (
                b for b in bindings[len(before) :] if nodes.contains(node, b.token.start_byte)
            )
        node = node.parent
    return reaching or bindings
