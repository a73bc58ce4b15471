"""Cut a file into chunks: one for each definition or heading, and windows of the rest."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from covey_agents.index import syntax
from covey_agents.index.paths import is_commit_id, is_prose

MOST_LINES = 80
COMMIT_TRAILER = b"\n\nDate: "
"""In a file of the history tree, what follows the message."""

_LONGEST_SYMBOL = 200
_MARKDOWN = (".md", ".mdx", ".markdown")
_MARKDOWN_MARK = re.compile(rb" {0,3}(?:(?P<fence>`{3,}|~{3,})|#{1,6}[ \t]+(?P<title>\S.*))")
_UNDERLINE = re.compile(rb"([=\-~^\"'`#*+])\1{2,}\s*$")
_CONTENT = re.compile(rb"[\w\x80-\xff]")


class Kind(IntEnum):
    TEXT = 0
    """Lines outside any definition or section."""
    SECTION = 1
    CLASS = 2
    FUNCTION = 3
    VALUE = 4
    DECLARATION = 5


class Chunk(NamedTuple):
    """Lines count from 1 and are inclusive. A file's chunks never overlap."""

    start: int
    end: int
    kind: Kind
    symbol: str
    """A definition's qualified name, or a section's heading."""
    defines: list[str]
    """The qualified names of the definitions that start here, nested ones included."""


_Span = tuple[int, int, Kind, str]

_KINDS = (
    dict.fromkeys([*syntax.CLASS_KINDS, "namespace"], Kind.CLASS)
    | dict.fromkeys([*syntax.FUNCTION_KINDS, "macro"], Kind.FUNCTION)
    | dict.fromkeys(syntax.VALUE_KINDS, Kind.VALUE)
)


def commit_trailer(source: bytes) -> tuple[str, list[str]]:
    """A recorded commit's date, and the paths that it changed."""
    trailer = source.rpartition(COMMIT_TRAILER)[2].decode(errors="replace")
    date, _, *paths = trailer.rstrip().split("\n")
    return date, paths


def outline(name: str, source: bytes) -> list[Chunk]:
    lines = source.split(b"\n")
    definitions: list[syntax.Definition] = []
    if language := syntax.language_of(name):
        definitions = syntax.definitions(language, source)
        spans = _code_spans(definitions, len(lines))
    elif is_commit_id(name) and COMMIT_TRAILER in source:
        # Only the message: the changed paths would match every query about those files.
        end = source.count(b"\n", 0, source.rindex(COMMIT_TRAILER)) + 1
        spans = iter([(1, end, Kind.SECTION, lines[0].decode(errors="replace"))])
    elif is_prose(name):
        spans = _section_spans(lines, name.lower().endswith(_MARKDOWN))
    else:
        spans = iter([(1, len(lines), Kind.TEXT, "")])
    chunks = [chunk for span in spans for chunk in _cut(span, lines)]
    starts = [chunk.start for chunk in chunks]
    for definition in definitions if chunks else ():
        around = chunks[max(0, bisect_right(starts, definition.start_line) - 1)]
        around.defines.append(definition.qualified)
    return chunks


def _code_spans(definitions: list[syntax.Definition], total: int) -> Iterator[_Span]:
    """Each line goes to the innermost definition that deserves a chunk of its own."""
    around: list[tuple[int, Kind, str]] = [(total, Kind.TEXT, "")]
    divided = {-1}
    line, taken = 1, 0
    for number, each in enumerate(definitions):
        # Of several definitions on one line, as in `class A { f() {} }`, the first has it.
        if each.parent not in divided or each.start_line <= taken:
            continue
        while len(around) > 1 and around[-1][0] < each.start_line:
            end, kind, symbol = around.pop()
            yield line, end, kind, symbol
            line = max(line, end + 1)
        start = max(line, taken + 1, each.doc_line)
        taken = each.start_line
        yield line, start - 1, *around[-1][1:]
        line = start
        kind = _KINDS.get(each.kind, Kind.DECLARATION)
        around.append((each.end_line, kind, each.qualified))
        if kind is Kind.CLASS or each.end_line - each.start_line >= MOST_LINES:
            divided.add(number)
    for end, kind, symbol in reversed(around):
        yield line, end, kind, symbol
        line = max(line, end + 1)


def _section_spans(lines: list[bytes], markdown: bool) -> Iterator[_Span]:
    start, kind, title = 1, Kind.TEXT, ""
    for line, heading in headings(lines, markdown):
        yield start, line - 1, kind, title
        start, kind, title = line, Kind.SECTION, heading.decode(errors="replace").strip("# \t\r")
    yield start, len(lines), kind, title


def headings(lines: list[bytes], markdown: bool) -> Iterator[tuple[int, bytes]]:
    fence = above = b""
    for number, line in enumerate(lines, 1):
        mark = _MARKDOWN_MARK.match(line) if markdown else None
        if mark and mark["fence"]:
            fence = (
                mark["fence"] if not fence else b"" if mark["fence"].startswith(fence) else fence
            )
        elif fence:
            pass
        elif mark:
            yield number, mark["title"]
        elif _UNDERLINE.match(line) and _CONTENT.search(above):
            yield number - 1, above
        above = b"" if mark else line


def _cut(span: _Span, lines: list[bytes]) -> Iterator[Chunk]:
    """A span without its blank ends, in even pieces. Bare punctuation makes no chunk."""
    start, end, kind, symbol = span
    while start <= end and not lines[start - 1].strip():
        start += 1
    while start <= end and not lines[end - 1].strip():
        end -= 1
    if not any(map(_CONTENT.search, lines[start - 1 : end])):
        return
    length = end - start + 1
    pieces = -(-length // MOST_LINES)
    for piece in range(pieces):
        first, after = start + length * piece // pieces, start + length * (piece + 1) // pieces
        yield Chunk(first, after - 1, kind, symbol[:_LONGEST_SYMBOL], [])
