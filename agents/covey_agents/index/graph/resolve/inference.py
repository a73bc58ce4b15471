"""The value of an expression, as far as declared types and plain assignments tell it."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Binding, Facts
from covey_agents.index.graph.parse.signatures import accepts, arguments_of
from covey_agents.index.graph.resolve.values import (
    EXTERNAL,
    MAX_COMPARED,
    UNKNOWN,
    Container,
    Instance,
    Memo,
    Namespace,
    Signature,
    Super,
    Symbol,
    Value,
    Values,
    merged,
    symbols_in,
)
from covey_agents.index.syntax import CLASS_KINDS, FUNCTION_KINDS, text_of

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver

_ANONYMOUS_CLASSES = ("object", "object_type", "class", "struct_type", "interface_type")
_QUOTED_TYPE = re.compile(r"""["'](?:Optional\[)?([\w.]+)\]?(?: \| None)?["']""")
# What has more items, results or assignments than this could be anything.
MAX_OPTIONS = 24


class Inference:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._memo: Memo[Value] = Memo()

    def evaluate(self, file: Facts, node: Node | None) -> Values:
        if node is None:
            return UNKNOWN
        return self._memo.get(
            (file.path, node.byte_range, node.type), lambda: self._evaluate(file, node)
        )

    def values_of(self, named: Values, use: Node | None = None) -> Values:
        """Replaces variables and properties by what they hold."""
        held = self._graph.variables.held
        return merged(held(v, use) if isinstance(v, Symbol) else (v,) for v in named)

    def typed(self, file: Facts, node: Node | None) -> Values:
        """The value of something declared with this type."""
        if node is None:
            return UNKNOWN
        grammar, kind = file.language.expressions, node.type
        if kind in grammar.nulls:
            return ()
        if kind in grammar.through:
            return self.typed(file, nodes.child(node, grammar.through[kind]))
        if kind in grammar.unions:
            return merged(self.typed(file, part) for part in nodes.parts(node))
        if kind in grammar.arrays:
            return (Container(self.typed(file, nodes.child(node, grammar.arrays[kind]))),)
        if kind in grammar.paths and (last := nodes.child(node, -1)):
            return self.typed(file, last)
        if kind in grammar.generics:
            return self._generic(file, node)
        if kind == "string" and (quoted := _QUOTED_TYPE.fullmatch(text_of(node))):
            named = self._graph.names.dotted(file, node.start_byte, quoted[1].split("."))
            return self._instances(self.values_of(named))
        if kind == "function_type" and file.language.rules.union_types:
            return (Signature(file.scope_at(node.start_byte)),)
        if file.language.rules.closed_types and self._is_library_type(file, node):
            return EXTERNAL
        return self._instances(self.evaluate(file, node))

    def _is_library_type(self, file: Facts, node: Node) -> bool:
        token = nodes.last_name(file.language.expressions, node)
        if token is None or text_of(token) == "var":
            return False
        named = self._graph.names.resolve(file, token)
        return named == EXTERNAL or all(isinstance(each, Namespace) for each in named)

    def _instances(self, types: Values) -> Values:
        return merged(map(self._instance, types)) or UNKNOWN

    def _instance(self, value: Value) -> Values:
        if not isinstance(value, Symbol) or value.kind not in CLASS_KINDS:
            return (value,) if isinstance(value, Instance | Container) else UNKNOWN
        aliased = nodes.child(value.binding.whole, "value") if value.kind == "type" else None
        if aliased and aliased.type == "function_type":
            return self.typed(value.file, aliased)
        return (Instance(value),)

    def _generic(self, file: Facts, node: Node) -> Values:
        grammar = file.language.expressions
        head, *rest = nodes.parts(node)
        own = self.typed(file, head)
        if not rest or any(isinstance(v, Instance) and v.of.kind != "type" for v in own):
            return own
        arguments = rest if node.type in grammar.elements else nodes.parts(rest[-1])
        name = text_of(nodes.last_name(grammar, head) or head)
        if name == "Union":
            return merged(self.typed(file, argument) for argument in arguments)
        if name in grammar.mappings and arguments:
            return (Container(self.typed(file, arguments[-1]), keyed=True),)
        first = next((each for each in arguments if each.type != "lifetime"), None)
        if name in grammar.transparent:
            return self.typed(file, first)
        return (Container(self.typed(file, first)),) if name in grammar.containers else own

    def _evaluate(self, file: Facts, node: Node) -> Values:
        grammar, kind = file.language.expressions, node.type
        if kind in grammar.nulls:
            return ()
        if kind in grammar.literals:
            return EXTERNAL
        if kind in grammar.lists:
            items = nodes.parts(node)
            known = 0 < len(items) <= MAX_OPTIONS
            return (Container(merged(self.evaluate(file, i) for i in items) if known else UNKNOWN),)
        if kind in grammar.calls:
            return self._call(file, node, nodes.child(node, grammar.calls[kind]))
        if kind in grammar.token_lists:  # in a macro's arguments, the brackets of a call
            callee = node.prev_sibling
            is_call = callee and callee.type in grammar.names and text_of(node).startswith("(")
            return self._call(file, node, callee) if is_call else UNKNOWN
        if kind in grammar.casts:
            return self.typed(file, nodes.child(node, grammar.casts[kind]))
        if kind in grammar.elements:
            return elements(self.evaluate(file, nodes.child(node, grammar.elements[kind])))
        if kind in grammar.unions:
            return self._either(file, node)
        if kind in grammar.through:
            return self.evaluate(file, nodes.child(node, grammar.through[kind]))
        return self._named(file, node)

    def _named(self, file: Facts, node: Node) -> Values:
        grammar, kind = file.language.expressions, node.type
        scope = file.scope_at(node.start_byte)
        if scope.end == node.end_byte and kind in _ANONYMOUS_CLASSES:
            return (Instance(Symbol.of(scope.definition)),) if scope.definition else UNKNOWN
        token = nodes.last_name(grammar, node)
        if token is None or not text_of(token).lstrip("@#$:").rstrip("?!").isidentifier():
            return UNKNOWN
        named = self._graph.names.resolve(file, token)
        if named == EXTERNAL and nodes.qualifier(grammar, token):
            return UNKNOWN  # a library's attribute may hold one of our objects
        if file.language.rules.allocator:  # Ruby calls a method wherever it is named
            named = merged(self.result(v) if _is_function(v) else (v,) for v in named)
        return self.values_of(named, token)

    def _either(self, file: Facts, node: Node) -> Values:
        """`a or b`, `a ?? b` and `a if c else b`."""
        options = nodes.parts(node)
        if len(options) == 3:
            del options[1 if file.language.rules.explicit_self else 0]
        elif text_of(node.child_by_field_name("operator") or node) not in ("or", "||", "??", "|"):
            return UNKNOWN
        return merged(self.evaluate(file, option) for option in options)

    def _call(self, file: Facts, node: Node, callee: Node | None) -> Values:
        grammar = file.language.expressions
        token = callee and nodes.last_name(grammar, callee)
        name = text_of(token) if token else ""
        if name in grammar.loaders and (spec := re.search(r"""\(["'](.+)["']\)$""", text_of(node))):
            linker = self._graph.linker
            return self.values_of(merged(map(linker.as_whole, linker.load(spec[1], file.module))))
        if token and (found := self._library_method(file, token)):
            return found
        template = token.parent if token else None
        is_known = name in grammar.transparent or name in grammar.containers
        if is_known and template and template.type == "template_function":  # `static_cast<T>(x)`
            return self._generic(file, template)
        if name in grammar.makers and (given := arguments_of(node)):
            return self.typed(file, given[0])
        if file.language.rules.allocator:
            return self.evaluate(file, callee)
        if callee and (callee.type in grammar.generics or callee.type in grammar.arrays):
            return self.typed(file, callee)
        if name in grammar.selves:  # `new static`, `Self { ... }`
            return self.evaluate(file, callee)
        return merged(self.result(each, node) for each in self.evaluate(file, callee))

    def _library_method(self, file: Facts, token: Node) -> Values:
        """The result of one that gives back its object, or an element of it."""
        grammar, name = file.language.expressions, text_of(token)
        known = name in grammar.unwrappers or name in grammar.keepers or name in grammar.copiers
        if not known or not (holder := nodes.qualifier(grammar, token)):
            return ()
        held = self.evaluate(file, holder)
        if all(isinstance(value, Container) for value in held):
            return elements(held) if name in grammar.unwrappers else (Container(elements(held)),)
        is_copy = name in grammar.copiers and all(isinstance(value, Instance) for value in held)
        return held if is_copy and not symbols_in(self._graph.names.resolve(file, token)) else ()

    def result(self, callee: Value, call: Node | None = None) -> Values:
        """What a call gives. The call's arguments choose among overloads."""
        if isinstance(callee, Super):
            return (callee,)
        if isinstance(callee, Signature):
            return self.typed(callee.scope.file, callee.scope.returns)
        if not isinstance(callee, Symbol):
            return UNKNOWN
        if callee.kind in CLASS_KINDS or self._graph.classes.has_attachments(callee):
            return (Instance(callee),)
        overloads = callee.bindings[:MAX_COMPARED]
        if len(overloads) > 1:
            overloads = [each for each in overloads if accepts(each, call)] or overloads
        return self.returned(*overloads)

    def returned(self, *functions: Binding) -> Values:
        return self._memo.get(functions, lambda: self._returned(functions))

    def _returned(self, bindings: Iterable[Binding]) -> Values:
        found: list[Values] = []
        for binding in bindings:
            file, body = binding.scope.file, binding.body
            declared = self.typed(file, (body and body.returns) or binding.type)
            if declared != UNKNOWN or not body or not 0 < len(body.results) <= MAX_OPTIONS:
                found.append(declared)
            else:
                found += (self.evaluate(file, result) for result in body.results)
        return merged(found) or UNKNOWN


def _is_function(value: Value) -> bool:
    return isinstance(value, Symbol) and value.kind in FUNCTION_KINDS


def elements(values: Values) -> Values:
    return merged(v.element if isinstance(v, Container) else UNKNOWN for v in values)
