"""Runs a language's queries on a file and files the matches as `Facts`."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from operator import itemgetter

from tree_sitter import Node, QueryCursor

from covey_agents.index.graph.parse.facts import (
    CALLABLE_SCOPES,
    Binding,
    Facts,
    Scope,
    header_key,
    method_key,
)
from covey_agents.index.graph.parse.nodes import child, leaves, name_of, spanning
from covey_agents.index.graph.parse.notes import NOTES, Match, path_of
from covey_agents.index.languages.language import Language, words
from covey_agents.index.syntax import (
    CLASS_KINDS,
    FUNCTION_KINDS,
    VALUE_KINDS,
    DefinitionNodes,
    compiled,
    definition_nodes,
    parse,
    text_of,
)

# Captures that bind a name. Those of the first set win over what `definitions` called it.
_OVERRIDING = frozenset({"import", "property", "declaration"})
_BINDERS = _OVERRIDING | {"variable", "parameter", "field", "constant", "name"}
_FLAGS = words("hoisted attribute beside export default promoted static open fixture overrides")
_LOCAL = ("block", *CALLABLE_SCOPES)
_SCOPES = frozenset(
    f"scope.{kind}"
    for kind in ("namespace", "class", "record", "function", "closure", "block", "comprehension")
)


def extract(path: str, language: Language, source: bytes) -> Facts:
    facts = Facts(path, language, source, parse(language, source))
    defined, matches = _query(language, facts.root)
    _open_scopes(facts, defined, matches)
    receivers: dict[int, str] = {}
    for match in matches:
        if binder := _BINDERS.intersection(match):
            _bind(facts, match, *binder)
            if "receiver" in match:
                receivers[match["field"].start_byte] = text_of(match["receiver"])
        for capture in NOTES.keys() & match.keys():
            NOTES[capture](facts, match, match[capture])
    for scope in facts.scopes:
        if scope.parent:
            scope.namespace = scope.parent.namespace + scope.namespace
    for position in sorted(facts.bindings):
        _place(facts, facts.bindings[position], receivers.get(position))
    return facts


def _query(language: Language, root: Node) -> tuple[list[DefinitionNodes], list[Match]]:
    """Both queries, in one walk of the tree. The matches come in the order of their patterns."""
    query = compiled(language, language.definitions + language.bindings)
    found = sorted(QueryCursor(query).matches(root), key=itemgetter(0))
    boundary = len(language.definitions.encode())
    split = bisect_left(found, boundary, key=lambda match: query.start_byte_for_pattern(match[0]))
    matches = [{name: nodes[0] for name, nodes in each.items()} for _, each in found[split:]]
    return definition_nodes(found[:split]), matches


def _open_scopes(facts: Facts, defined: list[DefinitionNodes], matches: list[Match]) -> None:
    opened: dict[int, Scope] = {}  # by the id of the node
    for kind, whole, token, owner in defined:
        binding = Binding(name_of(token), kind, token, whole, facts.module, owner=owner)
        facts.bindings[token.start_byte] = binding
        if kind not in VALUE_KINDS and whole.id not in opened:
            inner = "class" if kind in CLASS_KINDS else kind if kind == "namespace" else "function"
            binding.body = opened[whole.id] = _new_scope(facts, inner, whole)
            binding.body.definition = binding
    for match in matches:
        for capture in _SCOPES.intersection(match):
            kind, node = capture.removeprefix("scope."), match[capture]
            scope = opened.get(node.id) or _opened_by_definition(opened, node)
            if scope is None:
                opened[node.id] = _new_scope(facts, kind, node)
            elif kind == "closure":
                scope.kind = kind
    around = facts.module
    for scope in sorted(opened.values(), key=lambda scope: (scope.start, -scope.end)):
        while around.end < scope.end and around.parent:
            around = around.parent
        scope.parent, around = around, scope
        facts.scopes.append(scope)
        _name_scope(facts, scope)


def _new_scope(facts: Facts, kind: str, node: Node) -> Scope:
    body = node.child_by_field_name("body") if kind != "comprehension" else None
    return Scope(kind, *node.byte_range, facts, body_start=(body or node).start_byte)


def _opened_by_definition(opened: dict[int, Scope], node: Node) -> Scope | None:
    """In `f = () => ...` the definition and the function are one scope."""
    scope = opened.get(parent.id) if (parent := node.parent) else None
    return scope if scope and scope.definition and scope.end == node.end_byte else None


def _name_scope(facts: Facts, scope: Scope) -> None:
    """Gives a class with no name a definition, so that every class is a symbol."""
    if scope.kind in ("class", "record") and not scope.definition and scope.parent:
        node = spanning(facts.root, scope.start, scope.end)
        key = f"<{scope.start}>"
        scope.definition = Binding("", "class", node, node, scope.parent, key, body=scope)
        scope.parent.names[key] = [scope.definition]
    elif scope.kind == "namespace" and scope.definition and facts.language.rules.namespaces:
        scope.namespace = path_of(scope.definition.token)
        del facts.bindings[scope.definition.token.start_byte]
        facts.ignored.update(leaf.start_byte for leaf in leaves(scope.definition.token))
        scope.definition = None


def _bound_tokens(facts: Facts, pattern: Node) -> Iterator[tuple[Node, bool]]:
    """The names that a pattern binds, and whether each takes the whole value."""
    grammar = facts.language.expressions
    pending = [(pattern, True)]
    while pending:
        node, entire = pending.pop()
        if node.type in grammar.names:
            is_constant = grammar.lowercase_patterns and text_of(node)[:1].isupper()
            if not is_constant or (entire and node == pattern):
                yield node, entire
        elif node.type in grammar.declarators:
            inner = node.child_by_field_name("declarator") or child(node, -1)
            pending += [(inner, entire)] if inner else []
        elif node.type in grammar.patterns:
            skip = grammar.patterns[node.type]
            fields = [node.child_by_field_name(name) for name in skip]
            inside = (part for part in node.named_children if part.type not in skip)
            pending += [(part, False) for part in inside if part not in fields]


def _bind(facts: Facts, match: Match, kind: str) -> None:
    tokens = [(match[kind], True)] if kind == "import" else _bound_tokens(facts, match[kind])
    for token, entire in tokens:
        binding = facts.bindings.get(token.start_byte)
        if binding is None:
            if kind == "name":
                continue
            binding = Binding(name_of(token), kind, token, match.get("whole", token), facts.module)
            facts.bindings[token.start_byte] = binding
        elif kind in _OVERRIDING:
            binding.kind = kind
        if flags := _FLAGS.intersection(match):
            binding.flags |= flags
        if kind == "import":
            binding.module = text_of(match["module"]) if "module" in match else binding.module
            binding.member = match.get("member")
        elif entire:
            binding.type = binding.type or match.get("type")
            binding.value = binding.value or match.get("value")
            binding.each = binding.each or match.get("each")
            binding.entered = binding.entered or match.get("entered")
            binding.second = binding.second or match.get("second")
            binding.variant = binding.variant or match.get("variant")


def _place(facts: Facts, binding: Binding, receiver: str | None) -> None:
    position = binding.token.start_byte
    scope = _home(facts, binding, receiver)
    if scope is None:
        del facts.bindings[position]
        if binding.kind == "field" and "attribute" not in binding.flags:
            facts.keys[position] = None
        return
    binding.scope = scope
    if binding.kind == "impl":  # its name refers to a type defined elsewhere
        del facts.bindings[position]
    elif binding.kind == "import":
        _file_import(facts, binding)
    elif binding.kind == "declaration" and scope.kind in _LOCAL and facts.language.name == "cpp":
        binding.kind = "variable"  # C++ cannot tell `Type name(argument);` from a prototype
    elif binding.kind == "function" and (binding.owner or scope.kind == "class"):
        binding.kind = "method"
    elif binding.kind == "variable" and scope.kind == "class":
        binding.kind = "field"
    binding.key = _key(facts, binding)
    scope.names.setdefault(binding.key, []).append(binding)
    facts.by_name.setdefault(binding.name, []).append(binding)
    if "promoted" in binding.flags and scope.parent:
        scope.parent.names.setdefault(binding.name, []).append(binding)


def _home(facts: Facts, binding: Binding, receiver: str | None) -> Scope | None:
    """The scope that a name is bound in, which is not always where it is written."""
    scope = binding.body.parent if binding.body else facts.scope_at(binding.token.start_byte)
    assert scope
    if "export" in binding.flags:
        return facts.exports
    is_prototype = binding.kind == "declaration" and facts.language.name == "c"
    if is_prototype or (binding.kind == "macro" and facts.language.family == "c"):
        return facts.module
    if "attribute" in binding.flags:
        return _class_of_self(scope, receiver)
    if binding.kind == "field":
        return scope if scope.kind in ("class", "record") else None
    if binding.kind == "parameter" and scope.kind in ("module", "namespace"):
        return None
    if "hoisted" in binding.flags:
        scope = scope.nearest(*CALLABLE_SCOPES, "class")
    if "beside" in binding.flags or binding.kind in CLASS_KINDS:
        scope = _outside_alias(scope, "beside" in binding.flags)
    return _declared_home(scope, binding.name)


def _outside_alias(scope: Scope, leave_enum: bool) -> Scope:
    """C puts an enum's constants, and the struct in a typedef, beside them."""
    kinds = ("type", "enum") if leave_enum else ("type",)
    while scope.definition and scope.definition.kind in kinds and scope.parent:
        scope = scope.parent
    return scope


def _declared_home(scope: Scope, name: str) -> Scope:
    if not scope.outer or name not in scope.outer:
        return scope
    if scope.outer[name] == "global":
        return scope.file.module
    around = (each for each in scope.outwards() if each.kind == "function" and each is not scope)
    return next((each for each in around if name in each.names), scope)


def _class_of_self(scope: Scope, receiver: str | None) -> Scope | None:
    for each in scope.outwards():
        if each.kind in CALLABLE_SCOPES and each.parent and each.parent.kind == "class":
            if receiver is None or ((own := self_parameter(each)) and own.name == receiver):
                return each.parent
            return None
        if each.kind == "function" and (receiver is None or receiver in each.names):
            return None
    return None


def self_parameter(function: Scope) -> Binding | None:
    """The first parameter of a method, in a language where that is the object."""
    if not function.definition or "static" in function.definition.flags:
        return None
    first = next(iter(function.names.values()), [None])[0]
    in_class = function.parent and function.parent.kind == "class"
    return first if in_class and first and first.kind == "parameter" else None


def _file_import(facts: Facts, binding: Binding) -> None:
    position = binding.token.start_byte
    facts.shorthands.discard(position)
    if binding.member:
        facts.imported[binding.member.start_byte] = binding
    elif facts.language.rules.imports == "package" and binding.name == binding.module:
        # Go names a package after the end of its path, less any version.
        binding.name = re.sub(r"[/.]v\d+$", "", binding.name).rpartition("/")[2]


def _key(facts: Facts, binding: Binding) -> str:
    language, scope = facts.language, binding.scope
    if binding.kind == "impl" or binding.kind == "constructor":
        return f"<{binding.kind}>"
    if binding.owner:
        return f"{text_of(binding.owner)}.{binding.name}"
    if scope.kind == "class":
        if binding.kind == "parameter":
            return header_key(binding.name)
        if binding.kind in FUNCTION_KINDS and language.rules.separate_methods:
            return method_key(binding.name)
        named_as_class = scope.definition and scope.definition.name == binding.name
        if named_as_class and language.rules.initializer is None:
            return "<constructor>"
    elif language.expressions.sigil and binding.kind in ("variable", "parameter"):
        return "$" + binding.name
    return binding.name
