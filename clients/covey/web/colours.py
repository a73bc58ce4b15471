"""Syntax colours, from the grammars that the index already has."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from covey_agents.index.languages import LANGUAGES
from covey_agents.index.syntax import language_of, parse

Pieces = list[tuple[str, str]]
"""A line, as pairs of a kind (which may be empty) and its text."""

MAX_BYTES = 300_000
MAX_LINE_BYTES = 1000
# The grammars name their nodes alike, so a word of the name is enough.
KINDS = {
    "comment": "comment",
    **dict.fromkeys(("string", "char", "character", "rune", "regex", "heredoc"), "string"),
    **dict.fromkeys(("number", "integer", "int", "float", "floating", "real"), "number"),
    **dict.fromkeys(("true", "false", "none", "null", "nil"), "number"),
}
FUNCTION_WORDS = {"function", "method", "class"}


def coloured(path: str, source: bytes, rows: Iterable[int]) -> dict[int, Pieces]:
    """Those lines, counted from 0, without their line ends."""
    lines, wanted = source.split(b"\n"), sorted(rows)
    marks: dict[int, list[tuple[int, int, str]]] = {row: [] for row in wanted}
    language = language_of(path)
    if language and len(source) <= MAX_BYTES:
        short = [row for row in wanted if len(lines[row]) <= MAX_LINE_BYTES]
        for node, kind in _tokens(parse(LANGUAGES[language], source), short):
            (first, start), (last, end) = node.start_point, node.end_point
            for row in short[bisect_left(short, first) : bisect_left(short, last + 1)]:
                span = start if row == first else 0, end if row == last else len(lines[row])
                marks[row].append((*span, kind))
    return {row: _pieces(lines[row].removesuffix(b"\r"), marks[row]) for row in wanted}


def _tokens(root: Node, rows: list[int]) -> Iterator[tuple[Node, str]]:
    """In order, and only those on these rows."""
    pending: list[tuple[Node, str]] = [(root, "")]
    while pending:
        node, kind = pending.pop()
        if bisect_left(rows, node.start_point[0]) == bisect_left(rows, node.end_point[0] + 1):
            continue
        if kind := kind or _kind_of(node):
            yield node, kind
            continue
        defines = FUNCTION_WORDS.intersection(node.type.split("_"))
        name = node.child_by_field_name("name") if defines else None
        pending += [(child, "function" if child == name else "") for child in node.children[::-1]]


def _kind_of(node: Node) -> str:
    if not node.is_named:
        return "keyword" if node.type.isalpha() else ""
    return next((KINDS[word] for word in node.type.split("_") if word in KINDS), "")


def _pieces(line: bytes, marks: list[tuple[int, int, str]]) -> Pieces:
    parts, at = [], 0
    for start, end, kind in marks:
        parts += [("", line[at:start]), (kind, line[start:end])]
        at = end
    parts.append(("", line[at:]))
    return [(kind, part.decode(errors="backslashreplace")) for kind, part in parts if part]
