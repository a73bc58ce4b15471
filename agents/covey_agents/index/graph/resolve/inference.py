"""The value of an expression, as far as declared types and plain assignments tell it."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.extract import self_parameter
from covey_agents.index.graph.parse.facts import Binding, Facts
from covey_agents.index.graph.resolve.values import (
    EXTERNAL,
    UNKNOWN,
    Container,
    Instance,
    Memo,
    Other,
    Super,
    Symbol,
    Value,
    Values,
    distinct,
    merged,
    symbols_in,
)
from covey_agents.index.syntax import CLASS_KINDS, FUNCTION_KINDS, text_of

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver

_STANDS_FOR_ITSELF = CLASS_KINDS | FUNCTION_KINDS | {"namespace", "declaration", "macro"}
_QUOTED_TYPE = re.compile(r"""["'](?:Optional\[)?([\w.]+)\]?(?: \| None)?["']""")
# A variable that is assigned in more places than this could be anything.
MAX_ASSIGNMENTS, MAX_BINDINGS = 24, 200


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
        return merged(self._held(v, use) if isinstance(v, Symbol) else (v,) for v in named)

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
            return _instances(self.values_of(named))
        return _instances(self.evaluate(file, node))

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
            known = 0 < len(items) <= MAX_ASSIGNMENTS
            return (Container(merged(self.evaluate(file, i) for i in items) if known else UNKNOWN),)
        if kind in grammar.calls:
            return self._call(file, node)
        if kind in grammar.casts:
            return self.typed(file, nodes.child(node, grammar.casts[kind]))
        if kind in grammar.elements:
            return _elements(self.evaluate(file, nodes.child(node, grammar.elements[kind])))
        if kind in grammar.unions:
            return self._either(file, node)
        if kind in grammar.through:
            return self.evaluate(file, nodes.child(node, grammar.through[kind]))
        return self._named(file, node)

    def _named(self, file: Facts, node: Node) -> Values:
        grammar, kind = file.language.expressions, node.type
        scope = file.scope_at(node.start_byte)
        if scope.end == node.end_byte and kind in ("object", "object_type", "class", "struct_type"):
            return (Instance(Symbol.of(scope.definition)),) if scope.definition else UNKNOWN
        token = nodes.last_name(grammar, node)
        if token is None or not text_of(token).lstrip("@#$:").rstrip("?!").isidentifier():
            return UNKNOWN
        named = self._graph.names.resolve(file, token)
        if named == EXTERNAL and nodes.qualifier(grammar, token):
            return UNKNOWN  # a library's attribute may hold one of our objects
        if file.language.rules.allocator:  # Ruby calls a method wherever it is named
            named = merged(self._result(v) if _is_function(v) else (v,) for v in named)
        return self.values_of(named, token)

    def _either(self, file: Facts, node: Node) -> Values:
        """`a or b`, `a ?? b` and `a if c else b`."""
        options = nodes.parts(node)
        if len(options) == 3:
            del options[1 if file.language.rules.explicit_self else 0]
        elif text_of(node.child_by_field_name("operator") or node) not in ("or", "||", "??", "|"):
            return UNKNOWN
        return merged(self.evaluate(file, option) for option in options)

    def _call(self, file: Facts, node: Node) -> Values:
        grammar = file.language.expressions
        callee = nodes.child(node, grammar.calls[node.type])
        token = callee and nodes.last_name(grammar, callee)
        name = text_of(token) if token else ""
        if name in grammar.loaders and (spec := re.search(r"""\(["'](.+)["']\)$""", text_of(node))):
            linker = self._graph.linker
            return self.values_of(merged(map(linker.as_whole, linker.load(spec[1], file.module))))
        if token and name in grammar.unwrappers and (holder := nodes.qualifier(grammar, token)):
            held = self.evaluate(file, holder)
            if held and all(isinstance(value, Container) for value in held):
                return _elements(held)
        if file.language.rules.allocator:
            return self.evaluate(file, callee)
        if callee and (callee.type in grammar.generics or callee.type in grammar.arrays):
            return self.typed(file, callee)
        if name in grammar.selves:  # `new static`, `Self { ... }`
            return self.evaluate(file, callee)
        return merged(map(self._result, self.evaluate(file, callee)))

    def _result(self, callee: Value) -> Values:
        if isinstance(callee, Super):
            return (callee,)
        if not isinstance(callee, Symbol):
            return UNKNOWN
        if callee.kind in CLASS_KINDS or self._graph.classes.has_attachments(callee):
            return (Instance(callee),)
        return self._memo.get(("result", callee), lambda: self._returned(callee.bindings))

    def _returned(self, bindings: Iterable[Binding]) -> Values:
        found: list[Values] = []
        for binding in bindings:
            file, body = binding.scope.file, binding.body
            declared = self.typed(file, (body and body.returns) or binding.type)
            if declared != UNKNOWN or not body or not 0 < len(body.results) <= MAX_ASSIGNMENTS:
                found.append(declared)
            else:
                found += (self.evaluate(file, result) for result in body.results)
        return merged(found) or UNKNOWN

    def _held(self, symbol: Symbol, use: Node | None) -> Values:
        if len(symbol.bindings) > MAX_BINDINGS:
            return UNKNOWN
        bindings = [binding for binding in symbol.bindings if binding.kind != "import"]
        file = symbol.file
        if all(binding.kind in _STANDS_FOR_ITSELF for binding in bindings):
            return (symbol,)
        if self._graph.classes.has_attachments(symbol):
            return (Instance(symbol),)
        if getter := next((binding for binding in bindings if binding.kind == "property"), None):
            return self._memo.get(("result", symbol), lambda: self._returned([getter]))
        if (
            use
            and symbol.is_local
            and file.scope_at(use.start_byte).nearest("function", "closure")
            is symbol.scope.nearest("function", "closure")
        ):
            bindings = _reaching(bindings, use)
        # Rust may declare a name again; in Python the annotation holds for the whole scope.
        annotated = bindings if file.language.rules.ordered_locals else symbol.bindings
        declared = next((self.typed(file, each.type) for each in annotated if each.type), UNKNOWN)
        if declared != UNKNOWN:
            return declared
        if len(bindings) > MAX_ASSIGNMENTS:
            return UNKNOWN
        return merged([*map(self._assigned, bindings), self._reassigned(symbol)])

    def _assigned(self, binding: Binding) -> Values:
        file, graph = binding.scope.file, self._graph
        if binding.kind in _STANDS_FOR_ITSELF:
            return (Symbol.of(binding),)
        if binding.each:
            return _elements(self.evaluate(file, binding.each))
        if binding.entered:
            managers = self.evaluate(file, binding.entered)
            return merged(map(self._result, graph.names.members(managers, "__enter__", file)))
        is_self = file.language.rules.explicit_self and self_parameter(binding.scope) is binding
        if is_self and (owner := graph.classes.enclosing(binding.scope)):
            return (owner if binding.name in ("cls", "klass") else Instance(owner),)
        if (
            binding.kind == "constant"
            and not binding.value
            and (owner := graph.classes.owner(binding))
        ):
            return (Instance(owner),) if owner.kind == "enum" else UNKNOWN
        if binding.kind == "parameter" and not binding.type:
            return self._memo.get(binding, lambda: graph.arguments.passed(binding))
        if binding.name in file.reassigned and binding.whole.named_children == [binding.token]:
            return ()  # `let name;`
        return self.evaluate(file, binding.value)

    def _reassigned(self, symbol: Symbol) -> Values:
        file = symbol.file
        return merged(
            self.evaluate(file, value)
            for token, value in file.reassigned.get(symbol.key, ())
            if symbol.scope.start <= token.start_byte < symbol.scope.end
            if symbol in symbols_in(self._graph.names.resolve(file, token))
        )


def _is_function(value: Value) -> bool:
    return isinstance(value, Symbol) and value.kind in FUNCTION_KINDS


def _instances(types: Values) -> Values:
    def instance(value: Value) -> Value:
        if isinstance(value, Symbol) and value.kind in CLASS_KINDS:
            return Instance(value)
        return value if isinstance(value, Instance | Container) else Other.UNKNOWN

    return distinct(map(instance, types)) or UNKNOWN


def _elements(values: Values) -> Values:
    return merged(v.element if isinstance(v, Container) else UNKNOWN for v in values)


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
