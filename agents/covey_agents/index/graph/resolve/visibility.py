"""Which of the bindings around a bare name it cannot mean."""

from collections.abc import Collection
from itertools import filterfalse

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Binding, Facts, Scope
from covey_agents.index.graph.resolve.values import Symbol, Value, Values
from covey_agents.index.syntax import FUNCTION_KINDS

_VALUES = frozenset({"variable", "field", "constant"})


def kinds_ruled_out(file: Facts, token: Node) -> frozenset[str]:
    """Where a language keeps types, macros and values apart, the syntax says which is meant."""
    family, after = file.language.family, token.next_sibling
    if family == "java":
        is_constructed = after and after.next_sibling and after.next_sibling.type == "new"
        return _VALUES if token.type == "type_identifier" or is_constructed else frozenset()
    if token.type in ("field_identifier", "simple_symbol"):  # C++'s `: name(name)`, Ruby's `:name`
        return frozenset({"variable", "parameter"})
    if family == "rust" and after and after.type == "!":
        return _VALUES | FUNCTION_KINDS | {"parameter"}
    if family in ("rust", "c") and nodes.opens_path(file.language.expressions, token):
        # A capitalised parameter is a type's.
        parameters = {"parameter"} if nodes.name_of(token).islower() else set()
        return _VALUES | FUNCTION_KINDS | {"macro"} | parameters
    return frozenset()


def without(kinds: Collection[str], values: Values) -> Values:
    def is_ruled_out(value: Value) -> bool:
        return isinstance(value, Symbol) and all(each.kind in kinds for each in value.bindings)

    return tuple(filterfalse(is_ruled_out, values)) if kinds else values


def is_skipped(scope: Scope, position: int) -> bool:
    """Whether code that is written in the scope cannot see its names."""
    if scope.outside:
        return nodes.contains(scope.outside, position)
    in_header = position < scope.body_start
    return scope.kind == "record" or (in_header and scope.file.language.rules.explicit_self)


def is_past(binding: Binding, position: int) -> bool:
    """Whether the binding has happened when the code at a position runs."""
    return position >= (binding.value or binding.each or binding.whole).end_byte


def is_visible(binding: Binding, position: int, called: bool) -> bool:
    rules = binding.scope.file.language.rules
    if binding.kind == "import":  # `use name;` means the name as it is further out
        return not (binding.member and binding.member.start_byte == position)
    if binding.kind not in ("variable", "parameter") or binding.token.start_byte == position:
        return True
    if called and rules.implicit_self:
        return False
    ordered = rules.ordered_locals and binding.scope.kind not in ("module", "namespace")
    return not ordered or binding.kind == "parameter" or is_past(binding, position)
