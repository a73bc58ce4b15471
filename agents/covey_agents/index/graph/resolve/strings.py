"""Names that are code though the grammar sees only text: in some strings, and in C's macros."""

import re

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import REACH, line_before
from covey_agents.index.graph.resolve.values import (
    UNKNOWN,
    Module,
    Namespace,
    Symbol,
    Values,
    classes_in,
    merged,
    symbols_in,
)
from covey_agents.index.syntax import text_of

_QUOTING = re.compile("comment|string|char")
_CLOSED_QUOTES = re.compile(rb"""'(\\.|[^'\\])'|"(\\.|[^"\\])*"|/\*.*?\*/""")
_PASTE = re.compile(rb" *##")
_OPEN_QUOTE = re.compile(rb'"|//|/\*')
_FORMATTERS = re.compile(
    r"print|format|write|panic|assert|unreachable|todo|bail|anyhow|error|warn|info|debug|trace"
)
_PATH = re.compile(rb"\w+([.:]\w+)+")
_PHP_PATH = re.compile(r"\\*\w+(\\+\w+)+(::\w+)?")
_PREFIX = re.compile(rb"[\w.]*$")
# What takes an object and then the name of its attribute.
_PATCHERS = re.compile(r"\b(patch\.object|(get|has|set|del)attr|mocker\.spy)$")


def resolve_text(graph: Resolver, file: Facts, node: Node, position: int, name: str) -> Values:
    """What the word at a position in the node names; nothing if it is only text."""
    reader = _READERS.get(file.language.family)
    return reader(graph, file, node, position, name) if reader else ()


def _in_macro(graph: Resolver, file: Facts, node: Node, position: int, name: str) -> Values:
    """A word in the body of a macro, or one that was hidden from the grammar as noise."""
    if _QUOTING.search(node.type):
        return ()
    before = _CLOSED_QUOTES.sub(b"", line_before(file.source, position)).rstrip()
    is_pasted = before.endswith(b"##") or _PASTE.match(file.source, position + len(name))
    if is_pasted or _OPEN_QUOTE.search(before):
        return ()
    if before.endswith((b".", b"->")):
        return UNKNOWN
    return graph.names.lookup(file, name, position)


def _in_format(graph: Resolver, file: Facts, content: Node, position: int, name: str) -> Values:
    """Rust's `println!("{name}")`, unless a `name = ...` follows."""
    arguments = content.parent and content.parent.parent
    macro = arguments and arguments.prev_named_sibling
    if not (arguments and macro and _FORMATTERS.search(text_of(macro))):
        return ()
    before = line_before(file.source, position)
    is_opened = (len(before) - len(before.rstrip(b"{"))) % 2
    is_closed = file.source.startswith((b"}", b":"), position + len(name))
    if not (is_opened and is_closed) or re.search(
        rf",\s*{re.escape(name)}\s*=[^=]", text_of(arguments)
    ):
        return ()
    return graph.names.lookup(file, name, position)


def _in_script(graph: Resolver, file: Facts, content: Node, position: int, name: str) -> Values:
    """`Class["name"]`, `Pick<Class, "name">`, `object["name"]` and `spyOn(object, "name")`."""
    string = content.parent
    if content.type != "string_fragment" or text_of(content) != name or string is None:
        return ()
    types = ("literal_type", "union_type")
    place = next(each for each in nodes.ancestors(string) if each.type not in types)
    first, head = nodes.child(place, 0), place.prev_named_sibling
    if place.type == "lookup_type" or (head and text_of(head) in ("Pick", "Omit")):
        holders = graph.inference.typed(file, first)
    elif place.type == "subscript_expression" or (head and text_of(head).endswith("spyOn")):
        holders = graph.inference.evaluate(file, first)
    else:
        return ()
    return symbols_in(graph.names.members(holders, name, file))


def _in_python(graph: Resolver, file: Facts, content: Node, position: int, name: str) -> Values:
    """`__all__`, `__slots__`, quoted types, patched attributes and dotted paths."""
    string = content.parent
    if content.type != "string_content" or string is None or string.named_child_count != 3:
        return ()
    before = file.source[max(content.start_byte, position - REACH) : position]
    if text_of(content) == name:
        if any(nodes.contains(listing, position) for listing in file.public):
            return graph.names.lookup(file, name, position)
        if _is_slot(string) and (owner := graph.classes.enclosing(file.scope_at(position))):
            return graph.classes.member(owner, name)
        if patched := _patched_object(string):
            found = graph.names.members(graph.inference.evaluate(file, patched), name, file)
            return found if symbols_in(found) else ()
    if _is_annotation(string) and (prefix := _PREFIX.search(before)):
        names = (prefix[0].decode() + name).split(".")
        return graph.names.dotted(file, position, names) if all(names) else ()
    if before and _PATH.fullmatch(content.text or b""):
        return resolve_path(graph, re.split("[.:]", before.decode() + name), file)
    return ()


def _in_php(graph: Resolver, file: Facts, content: Node, position: int, name: str) -> Values:
    """A full name, as in `"App\\Name::name"`, or a callable, as in `[$object, "name"]`."""
    strings = (each for each in nodes.ancestors(content) if each.type.endswith("string"))
    if not (string := next(strings, None)):
        return ()
    text = text_of(string)[1:-1]
    if _PHP_PATH.fullmatch(text):
        path = re.findall(r"\w+", file.source[string.start_byte : position].decode() + name)
        found = graph.names.walk((Namespace(((),)),), path, file)
        return symbols_in(found)
    pair = string.parent and string.parent.parent
    if text != name or not pair or nodes.child(pair, 1) != string.parent:
        return ()
    head = pair.prev_named_sibling
    is_callable = pair.type == "array_creation_expression" and len(nodes.parts(pair)) == 2
    if not is_callable and not (head and text_of(head).endswith(("method_exists", "Method"))):
        return ()
    holders = graph.inference.evaluate(file, nodes.child(nodes.parts(pair)[0], 0))
    found = graph.names.members(holders, name, file, called=True)
    return tuple(each for each in symbols_in(found) if each.kind == "method")


def _in_ruby(graph: Resolver, file: Facts, key: Node, position: int, name: str) -> Values:
    """The parameter that `f(name: value)` fills."""
    callee = file.keys.get(position) if key.type == "hash_key_symbol" else None
    if not callee or not key.parent or not nodes.child(key.parent, "value"):
        return ()
    named = graph.names.resolve(file, callee)
    functions = symbols_in(named) or merged(map(graph.classes.initializers, classes_in(named)))
    bodies = (each.body for function in functions for each in function.bindings)
    found = (Symbol(body, name) for body in bodies if body and name in body.names)
    return tuple(each for each in found if _is_keyword(each))


def _is_keyword(symbol: Symbol) -> bool:
    declared = symbol.binding.token.parent
    return declared is not None and declared.type == "keyword_parameter"


def resolve_path(graph: Resolver, names: list[str], user: Facts) -> Values:
    """What `package.module.name` is when `user` imports it."""
    for length in range(len(names) - 1, 0, -1):
        if modules := graph.modules.find(".".join(names[:length]), user.module):
            return graph.names.walk(tuple(map(Module, modules)), names[length:], user)
    return ()


def _is_slot(string: Node) -> bool:
    statement = string.parent and string.parent.parent
    target = statement and statement.child_by_field_name("left")
    return target is not None and text_of(target) in ("__slots__", "__match_args__")


def _patched_object(string: Node) -> Node | None:
    arguments = string.parent
    call = arguments.parent if arguments and arguments.type == "argument_list" else None
    function = call and call.child_by_field_name("function")
    if arguments and function and _PATCHERS.search(text_of(function)):
        return nodes.child(arguments, 0) if nodes.child(arguments, 1) == string else None
    return None


def _is_annotation(string: Node) -> bool:
    node, annotation = string.parent, False
    while node and node.type not in ("block", "call"):
        head = nodes.child(node, 0) if node.type in ("generic_type", "subscript") else None
        if head and text_of(head).endswith("Literal"):
            return False
        annotation = annotation or node.type == "type"
        node = node.parent
    return annotation


_READERS = {
    "c": _in_macro,
    "rust": _in_format,
    "javascript": _in_script,
    "python": _in_python,
    "php": _in_php,
    "ruby": _in_ruby,
}
