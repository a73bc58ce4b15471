"""From a token to what it names, through the scopes around it."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Binding, Facts, Scope, header_key, method_key
from covey_agents.index.graph.resolve.macros import as_member
from covey_agents.index.graph.resolve.values import (
    EXTERNAL,
    MAX_COMPARED,
    UNKNOWN,
    Container,
    Instance,
    Memo,
    Module,
    Namespace,
    Other,
    Signature,
    Super,
    Symbol,
    Value,
    Values,
    merged,
    symbols_in,
)
from covey_agents.index.graph.resolve.visibility import (
    is_past,
    is_skipped,
    is_visible,
    kinds_ruled_out,
    without,
)
from covey_agents.index.syntax import CLASS_KINDS, FUNCTION_KINDS

if TYPE_CHECKING:
    from covey_agents.index.graph.resolve.resolver import Resolver


class Names:
    def __init__(self, graph: "Resolver") -> None:
        self._graph = graph
        self._resolved: Memo[Value] = Memo()

    def resolve(self, file: Facts, token: Node) -> Values:
        """What the token may name. Imports and re-exports are followed to their end."""
        return self._resolved.get((file.path, token.start_byte), lambda: self._token(file, token))

    def denote(self, file: Facts, node: Node) -> Values:
        """What an expression names or, if it is not a name, its value."""
        token = nodes.last_name(file.language.expressions, node)
        return self.resolve(file, token) if token else self._graph.inference.evaluate(file, node)

    def resolve_key(self, file: Facts, token: Node) -> Values:
        """The field or parameter that the key in `f(key=...)` or `{key: ...}` stands for."""
        binding = file.bindings.get(token.start_byte)
        if binding and binding.kind == "field":
            return (Symbol.of(binding),)
        if (holder := file.keys.get(token.start_byte)) is None:
            return UNKNOWN
        inference, name = self._graph.inference, nodes.name_of(token)
        values = inference.evaluate(file, holder)
        if token.parent and token.parent.type == "jsx_attribute":
            values = merged(inference.typed(v.file, _props_type(v)) for v in symbols_in(values))
        elif values == UNKNOWN:
            values = inference.typed(file, holder)
        return merged(self._key_of(value, name, file) for value in values) or UNKNOWN

    def dotted(self, file: Facts, position: int, names: Sequence[str]) -> Values:
        """What `a.b.c` would name if it were written at a position."""
        return self.walk(self.lookup(file, names[0], position), names[1:], file)

    def walk(self, values: Values, names: Sequence[str], file: Facts) -> Values:
        for name in names:
            values = self.members(self._graph.inference.values_of(values), name, file)
        return values

    def members(self, values: Values, name: str, file: Facts, called: bool = False) -> Values:
        return merged(self._member(value, name, file, called) for value in values) or UNKNOWN

    def lookup(
        self,
        file: Facts,
        name: str,
        position: int,
        called: bool = False,
        never: Collection[str] = (),
    ) -> Values:
        """What a bare name means at a position, passing over the kinds in `never`."""
        innermost = True
        for scope in file.scope_at(position).outwards():
            in_header = position < scope.body_start
            if scope.kind == "class":
                found = self._in_class(scope, name, position, called, innermost)
            elif is_skipped(scope, position):
                continue
            elif scope.outer and scope.outer.get(name) == "global" and scope.parent:
                return self.lookup(file, name, len(file.source))
            else:
                found = self._in_scope(scope, name, position, called)
            if found := without(never, found) or without(
                never, self._in_owner(scope, name, position)
            ):
                return found
            innermost = innermost and in_header
        return self._graph.linker.undeclared(file, name, position)

    def _token(self, file: Facts, token: Node) -> Values:
        position, linker = token.start_byte, self._graph.linker
        if position not in file.shorthands:
            if binding := file.imported.get(position) or file.bindings.get(position):
                if binding.kind == "import":
                    return linker.follow(binding)
                return linker.meaning(Symbol.of(binding))
            if position in file.keys:
                return self.resolve_key(file, token)
        return EXTERNAL if position in file.ignored else self.used(file, token)

    def used(self, file: Facts, token: Node) -> Values:
        """What the token names as a use, whatever it may also bind."""
        found = self._used(file, token)
        if len(found) > 1 and file.language.rules.imports == "crate":
            # A module may share its name with a function: only the module can open a path.
            opens = nodes.opens_path(file.language.expressions, token)
            return tuple(each for each in found if isinstance(each, Module) == opens) or found
        return found

    def _used(self, file: Facts, token: Node) -> Values:
        grammar, rules = file.language.expressions, file.language.rules
        name, position = nodes.name_of(token), token.start_byte
        called = rules.separate_methods and nodes.is_called(grammar, token)
        if holder := nodes.qualifier(grammar, token):
            values = self._graph.inference.evaluate(file, holder)
            if (mark := token.prev_sibling) and mark.type == "->":
                values = merged(v.element if isinstance(v, Container) else [v] for v in values)
            return self.members(values, name, file, called)
        if rules.imports == "crate" and (
            found := self._graph.linker.crate_word(file, token)
            or as_member(self._graph, file, token)
        ):
            return found
        if name in grammar.selves or name in grammar.supers:
            owner = self._graph.classes.enclosing(file.scope_at(position))
            return ((Super if name in grammar.supers else Instance)(owner),) if owner else UNKNOWN
        if grammar.sigil and token.parent and token.parent.type == grammar.sigil:
            return self.lookup(file, "$" + name, position)
        if rules.namespaces and nodes.is_absolute(grammar, token):
            return self.members((Namespace(((),)),), name, file)
        if position in file.labels:
            return self._label(file, token)
        return self.lookup(file, name, position, called, kinds_ruled_out(file, token))

    def _label(self, file: Facts, token: Node) -> Values:
        """`case NAME:` needs no qualifier for a constant of the enum that is switched on."""
        name = nodes.name_of(token)
        subject = next(
            filter(None, (nodes.child(n, "condition") for n in nodes.ancestors(token))), None
        )
        values = self._graph.inference.evaluate(file, subject)
        if all(isinstance(value, Instance) for value in values):
            return self.members(values, name, file)
        found = symbols_in(self.lookup(file, name, token.start_byte))
        return tuple(each for each in found if each.kind not in CLASS_KINDS) or UNKNOWN

    def _in_class(
        self, scope: Scope, name: str, position: int, called: bool, innermost: bool
    ) -> Values:
        rules, classes = scope.file.language.rules, self._graph.classes
        if header_key(name) in scope.names:
            return (Symbol(scope, header_key(name)),)
        if position < scope.body_start:
            return ()
        if rules.implicit_self and (owner := classes.of_body(scope)):
            found = classes.member(owner, name, called)
            # A bare name is a method only where it is called, and a field only where it is not.
            if rules.separate_methods and found and called != (found[0].key == method_key(name)):
                return found if found[0].kind in CLASS_KINDS else ()
            return found
        if rules.explicit_self and innermost:
            bindings = scope.names.get(name, ())
            if any("attribute" not in b.flags and is_past(b, position) for b in bindings):
                return self._graph.linker.meaning(Symbol(scope, name))
        return ()

    def _in_scope(self, scope: Scope, name: str, position: int, called: bool) -> Values:
        linker = self._graph.linker
        bindings = scope.names.get(name, ())
        visible = any(is_visible(binding, position, called) for binding in bindings)
        if visible and (found := linker.meaning(Symbol(scope, name))):
            return found
        return linker.beyond(scope, name, position)

    def _in_owner(self, scope: Scope, name: str, position: int) -> Values:
        """What `Class::name` sees of its class, though it is written outside it."""
        definition, classes = scope.definition, self._graph.classes
        if not (definition and definition.owner and scope.file.language.rules.implicit_self):
            return ()
        owner = classes.owner(definition) if position > definition.token.start_byte else None
        while owner:
            if found := classes.member(owner, name):
                return found
            outer = classes.owner(owner.binding)
            owner = outer if outer != owner else None
        return ()

    def _member(self, value: Value, name: str, file: Facts, called: bool) -> Values:
        graph = self._graph
        match value:
            case Other():
                return (value,)
            case Signature():
                return UNKNOWN
            case Module():
                return graph.linker.exported(value, name, file) or UNKNOWN
            case Namespace():
                return graph.namespaces.member(value, name, file)
            case Container():
                return EXTERNAL if file.language.rules.imports != "crate" else UNKNOWN
            case Super():
                return graph.classes.member(value.of, name, called, inherited=True) or UNKNOWN
            case Symbol() if any(
                each.kind == "namespace" for each in value.bindings[:MAX_COMPARED]
            ):
                return graph.linker.in_inline_module(value, name) or UNKNOWN
        owner = value.of if isinstance(value, Instance) else value
        is_prototype = name == "prototype" and file.language.rules.rebinds_this
        if isinstance(value, Symbol) and (is_prototype or name == file.language.rules.allocator):
            return (Instance(owner),)
        found: Values = graph.classes.member(owner, name, called)
        if not found and owner.file.sole and owner.scope is owner.file.module:
            found = graph.linker.exported(Module(owner.file.path), name, file, through_sole=False)
        return found or graph.classes.extensions(owner, name, file) or UNKNOWN

    def _key_of(self, holder: Value, name: str, file: Facts) -> Values:
        if isinstance(holder, Symbol):
            functions = self._graph.classes.initializers(holder)
            for function in [holder] if holder.kind in FUNCTION_KINDS else functions:
                bodies = (binding.body for binding in function.bindings if binding.body)
                for body in bodies:
                    if name in body.names and body.names[name][0].kind == "parameter":
                        return (Symbol(body, name),)
            if holder.kind in FUNCTION_KINDS:
                return UNKNOWN
            if functions and file.language.rules.explicit_self:  # it lands in `**kwargs`
                return symbols_in(self._member(holder, name, file, False)) + UNKNOWN
            if holder.kind == "constant" and (fields := _record_in(holder.binding)):
                return (Symbol(fields, name),) if name in fields.names else UNKNOWN
        return self._member(holder, name, file, called=False)


def _props_type(component: Symbol) -> Node | None:
    """The declared type of a function's first parameter."""
    whole = component.binding.whole
    parameters = nodes.child(nodes.child(whole, "value") or whole, "parameters")
    first = parameters and nodes.child(parameters, 0)
    return first and nodes.child(first, "type")


def _record_in(variant: Binding) -> Scope | None:
    """The fields of an enum's variant."""
    scope = variant.scope.file.scope_at(variant.whole.end_byte - 1)
    return scope if scope.kind == "record" else None
