"""The strings in Python that are code: `__all__`, quoted types, and dotted paths to a symbol."""

import re

from tree_sitter import Node

from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import Module, Values
from covey_agents.index.syntax import text_of

_PATH = re.compile(rb"\w+([.:]\w+)+")
_PREFIX = re.compile(rb"[\w.]*$")
# Test doubles that take an object and then the name of its attribute.
_PATCHERS = re.compile(r"\bpatch\.object$|\bmonkeypatch\.(set|del)attr$|\bmocker\.spy$")


def resolve_string(graph: Resolver, file: Facts, content: Node, position: int, name: str) -> Values:
    """What the word at a position in a string names; nothing if the string is only text."""
    string = content.parent
    if content.type != "string_content" or string is None or string.named_child_count != 3:
        return ()
    before = file.source[max(content.start_byte, position - 500) : position]
    if text_of(content) == name:
        if any(nodes.contains(listing, position) for listing in file.public):
            return graph.names.lookup(file, name, position)
        if _is_slot(string) and (owner := graph.classes.enclosing(file.scope_at(position))):
            return graph.classes.member(owner, name)
        if patched := _patched_object(string):
            return graph.names.members(graph.inference.evaluate(file, patched), name, file)
    if _is_annotation(string) and (prefix := _PREFIX.search(before)):
        names = (prefix[0].decode() + name).split(".")
        return graph.names.dotted(file, position, names) if all(names) else ()
    if before and _PATH.fullmatch(content.text or b""):
        return resolve_path(graph, re.split("[.:]", before.decode() + name), file)
    return ()


def resolve_path(graph: Resolver, names: list[str], user: Facts) -> Values:
    """What `package.module.name` is when `user` imports it."""
    for length in range(len(names) - 1, 0, -1):
        if modules := graph.modules.find(".".join(names[:length]), user.module):
            return graph.names.walk(tuple(map(Module, modules)), names[length:], user)
    return ()


def _is_slot(string: Node) -> bool:
    statement = string.parent and string.parent.parent
    target = statement and statement.child_by_field_name("left")
    return target is not None and text_of(target) == "__slots__"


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
