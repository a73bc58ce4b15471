"""A source file's definitions and syntax errors. A broken file is read as far as it parses."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, cast

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser, Query, QueryCursor

from covey_agents.index.languages import LANGUAGES
from covey_agents.index.languages.language import Language

CLASS_KINDS = frozenset({"class", "struct", "interface", "enum", "module", "impl", "type"})
FUNCTION_KINDS = frozenset({"function", "method", "constructor"})
VALUE_KINDS = frozenset({"variable", "constant"})

_BY_EXTENSION = {
    extension[1:]: language.name
    for language in LANGUAGES.values()
    for extension in language.extensions
}
_DEFINITION_KINDS = (
    CLASS_KINDS | FUNCTION_KINDS | VALUE_KINDS | {"namespace", "macro", "property", "declaration"}
)


class Definition(NamedTuple):
    """Lines count from 1 and are inclusive."""

    name: str
    qualified: str  # within its file: `Class.method`
    kind: str
    start_line: int  # with its decorators or `export`
    end_line: int
    doc_line: int  # where the comment above it starts; `start_line` if it has none
    parent: int  # the position in the list of the definition around it, or -1


class Problem(NamedTuple):
    line: int
    column: int
    message: str


class DefinitionNodes(NamedTuple):
    kind: str
    whole: Node
    name: Node
    owner: Node | None


def language_of(path: str) -> str | None:
    _, dot, extension = path.rpartition(".")
    return _BY_EXTENSION.get(extension.lower()) if dot else None


@cache
def _grammar(language: Language) -> Grammar:
    from tree_sitter_language_pack import get_language

    return get_language(cast(Any, language.name))


@cache
def compiled(language: Language, query: str) -> Query:
    return Query(_grammar(language), query)


def parse(language: Language, source: bytes) -> Node:
    if language.noise:
        source = re.sub(language.noise, lambda found: b" " * len(found[0]), source)
    return Parser(_grammar(language)).parse(source).root_node


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def last_line(node: Node) -> int:
    """A node that takes in its line break, as a `#define` does, ends on the line before."""
    row, column = node.end_point
    return row + 1 if column else row


def definition_nodes(matches: Iterable[tuple[int, dict[str, list[Node]]]]) -> list[DefinitionNodes]:
    """From the matches of a language's `definitions` query; each before those inside it."""
    found: dict[int, DefinitionNodes] = {}
    for _, captures in sorted(matches, key=lambda match: -match[0]):
        name = captures["name"][0]
        (kind,) = _DEFINITION_KINDS.intersection(captures)
        owner = captures["owner"][0] if "owner" in captures else None
        if not name.is_missing:
            found[name.start_byte] = DefinitionNodes(kind, captures[kind][0], name, owner)
    return sorted(found.values(), key=lambda each: (each.whole.start_byte, -each.whole.end_byte))


def with_wrappers(language: Language, node: Node) -> Node:
    while language.wrappers and (parent := node.parent) and parent.type in language.wrappers:
        # One wrapper may hold many definitions, as Go's `const (...)` does.
        first = parent.named_child(0)
        if parent.named_child_count > 1 and first and first.type in (node.type, "comment"):
            break
        node = parent
    return node


def definitions(language: str, source: bytes) -> list[Definition]:
    """The definitions in order of their start, with those nested in others."""
    spec = LANGUAGES[language]
    root = parse(spec, source)
    found: list[Definition] = []
    around: list[tuple[int, int, int]] = []  # start byte, end byte, position in `found`
    cursor = QueryCursor(compiled(spec, spec.definitions))
    cursor.set_max_start_depth(spec.depth)
    for kind, whole, name_node, owner in definition_nodes(cursor.matches(root)):
        start, end = whole.byte_range
        while around and (around[-1][1] < end or around[-1][:2] == (start, end)):
            around.pop()
        name = qualified = text_of(name_node)
        if owner:
            qualified = f"{text_of(owner)}.{name}"
        parent = around[-1][2] if around else -1
        parent_kind = found[parent].kind if around else None
        if parent_kind in FUNCTION_KINDS and (kind in VALUE_KINDS or kind == "declaration"):
            continue
        if around:
            qualified = f"{found[parent].qualified}.{qualified}"
        if kind == "function" and (owner or parent_kind in CLASS_KINDS):
            kind = "method"
        outer = with_wrappers(spec, whole)
        line = outer.start_point[0] + 1
        doc_line = _first_with_preamble(spec, root, source, outer).start_point[0] + 1
        around.append((start, end, len(found)))
        found.append(Definition(name, qualified, kind, line, last_line(outer), doc_line, parent))
    return found


def _first_with_preamble(language: Language, root: Node, source: bytes, node: Node) -> Node:
    """The first of the comments and attributes that stand on the lines right above a node."""
    while node.start_point[0] and _opens_line(source, node):
        end = node.start_byte - node.start_point[1] - 1
        start = source.rfind(b"\n", max(0, end - 2000), end) + 1
        if not (above := source[start:end].rstrip()):
            break
        last = start + len(above)
        found = root.descendant_for_byte_range(last - 1, last)
        if found and found.type not in language.preambles:
            found = found.parent
        if found and found.type in ("attribute", "doc_comment"):
            found = found.parent
        if not found or found.type not in language.preambles or found.start_byte >= end:
            break
        if not _opens_line(source, found):
            break
        node = found
    return node


def _opens_line(source: bytes, node: Node) -> bool:
    start, column = node.start_byte, node.start_point[1]
    return column < 200 and not source[start - column : start].strip(b" \t\xef\xbb\xbf")


def syntax_errors(language: str, source: bytes) -> list[Problem]:
    """Where the grammar gave up, in order. Lines and columns count from 1."""
    return [
        Problem(
            node.start_point[0] + 1,
            node.start_point[1] + 1,
            f"missing {node.type}" if node.is_missing else f"cannot parse `{_opening(node)}`",
        )
        for node in _broken(parse(LANGUAGES[language], source))
    ]


def _opening(node: Node) -> str:
    return text_of(node).strip().partition("\n")[0].rstrip()[:40]


def _broken(root: Node) -> Iterator[Node]:
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        inner = [] if node.is_error else [child for child in node.children if child.has_error]
        if not inner:
            yield node
        pending.extend(reversed(inner))
