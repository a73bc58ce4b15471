"""Reading a syntax tree through a language's `Expressions`."""

from collections.abc import Iterator

from tree_sitter import Node

from covey_agents.index.languages.language import Child, Expressions
from covey_agents.index.syntax import text_of

# Nodes that put type arguments after a name, where they are not types themselves.
_TEMPLATES = frozenset({"template_function", "template_method", "generic_function"})


def name_of(token: Node) -> str:
    return text_of(token).lstrip(":")  # Ruby names a method as `:name`


def parts(node: Node) -> list[Node]:
    return [each for each in node.named_children if not each.is_extra]


def child(node: Node, which: Child) -> Node | None:
    if isinstance(which, str):
        return node.child_by_field_name(which)
    named = parts(node)
    return named[which] if -len(named) <= which < len(named) else None


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def spanning(root: Node, start: int, end: int) -> Node:
    """The smallest node that holds these bytes."""
    return root.descendant_for_byte_range(start, end) or root


def contains(node: Node, position: int) -> bool:
    return node.start_byte <= position < node.end_byte


def leaves(node: Node) -> Iterator[Node]:
    """The named nodes with no named children, in order."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.named_child_count:
            pending.extend(reversed(node.named_children))
        else:
            yield node


def segments(grammar: Expressions, node: Node) -> list[Node]:
    """The names along a path such as `a::b<T>::c`."""
    if node.type in grammar.paths:
        inner = (part for part in parts(node) if not part.type.endswith("annotation"))
        return [segment for part in inner for segment in segments(grammar, part)]
    if _is_generic(grammar, node) and (head := child(node, 0)):
        return segments(grammar, head)
    return [node]


def last_name(grammar: Expressions, node: Node) -> Node | None:
    """The token that an expression ends in, if the expression does no more than name a thing."""
    if node.type in grammar.names or not node.named_child_count:
        return node
    inner: Node | None = None
    if node.type in grammar.members and node.type not in grammar.calls:
        inner = child(node, grammar.members[node.type][1])
    elif node.type in grammar.paths:
        inner = child(node, -1)
    elif node.type in grammar.through:
        inner = child(node, grammar.through[node.type])
    elif node.type in grammar.generics and node.type not in grammar.elements:
        inner = child(node, 0)
    return inner and last_name(grammar, inner)


def qualifier(grammar: Expressions, token: Node) -> Node | None:
    """What the token is a member of: `a.b` for the `c` of `a.b.c`."""
    node, parent = _with_type_arguments(grammar, token)
    if parent and parent.parent and parent.parent.type == "scoped_property_access_expression":
        node, parent = parent, parent.parent  # PHP's `A::$name`
    if parent is None:
        return None
    if parent.type in grammar.members:
        holder, name = grammar.members[parent.type]
        found = child(parent, holder) if child(parent, name) == node else None
        return found if found != node else None
    if parent.type in grammar.token_lists:
        mark = token.prev_sibling
        return mark.prev_sibling if mark and mark.type in (".", "::") else None
    while parent and parent.type in grammar.paths:
        node, parent = _with_type_arguments(grammar, parent)
    path = segments(grammar, node)
    if token in path[1:]:
        return path[path.index(token) - 1]
    return _group_prefix(grammar, parent)


def opens_path(grammar: Expressions, token: Node) -> bool:
    """Whether `::` follows the token."""
    node, parent = token, token.parent
    if parent and parent.type in grammar.paths and not token.next_sibling:
        node = parent
    return node.next_sibling is not None and node.next_sibling.type == "::"


def is_absolute(grammar: Expressions, token: Node) -> bool:
    """Whether the path that the token opens starts at the root: `::a` or `\\a`."""
    node = token
    while (parent := node.parent) and parent.type in grammar.paths:
        node = parent
    return node != token and text_of(node).startswith(("::", "\\"))


def is_called(grammar: Expressions, token: Node) -> bool:
    return call_of(grammar, token) is not None


def call_of(grammar: Expressions, token: Node) -> Node | None:
    """The call that the token names the callee of."""
    node = token
    while parent := node.parent:
        if parent.type in grammar.calls and child(parent, grammar.calls[parent.type]) == node:
            return parent
        if parent.type in grammar.token_lists:
            after = node.next_sibling
            opening = after and (after.children or [after])[0].type
            return after if opening in ("(", "!") else None
        if parent.type in grammar.calls or last_name(grammar, parent) != token:
            return None
        node = parent
    return None


def _is_generic(grammar: Expressions, node: Node) -> bool:
    return node.type in _TEMPLATES or (
        node.type in grammar.generics and node.type not in grammar.elements
    )


def _with_type_arguments(grammar: Expressions, node: Node) -> tuple[Node, Node | None]:
    """The node together with any type arguments after it, and the parent of that."""
    parent = node.parent
    if parent and _is_generic(grammar, parent) and child(parent, 0) == node:
        return parent, parent.parent
    return node, parent


def _group_prefix(grammar: Expressions, parent: Node | None) -> Node | None:
    inside = False
    while parent and parent.type in grammar.path_group_parts:
        parent, inside = parent.parent, True
    if parent and parent.type in grammar.path_groups:
        if not inside:  # the token opens this group's prefix, which an outer group may precede
            return _group_prefix(grammar, parent.parent)
        prefix = child(parent, 0)
        return prefix if prefix and prefix.type not in grammar.path_group_parts else None
    return None
