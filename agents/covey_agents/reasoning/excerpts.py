"""Code for a prompt: places in files, widened to their definitions and fitted into a given room."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from covey_agents.index.syntax import Definition, definitions, language_of
from covey_agents.reasoning.sources import Sources
from covey_agents.workspace.text import clip, numbered

DEFINITION_LINES, WHOLE_LINES, HIT_LINES = 200, 120, 40
BRIDGED_LINES = 6
MAX_LINE_CHARS = 400
MAX_MENTIONED = 10
LEAST_ROOM_CHARS = 500
"""Less is not worth parsing another file for."""
LONG_DOCSTRING_LINES, KEPT_DOCSTRING_LINES = 12, 3

_LONG_STRING = re.compile(r'(?P<under_header>:\n[ \t]*r?)?""".*?"""', re.DOTALL)


class Span(NamedTuple):
    path: str
    start: int
    end: int
    symbol: str = ""
    whole: bool = False
    """Show the class or file around it, if that is short: a fault is often beside the match."""

    @classmethod
    def of(cls, hit: dict[str, Any]) -> "Span":
        return cls(hit["path"], hit["start_line"], hit["end_line"], hit.get("symbol") or "")

    @classmethod
    def around(cls, path: str, line: int, reach: int) -> "Span":
        return cls(path, max(line - reach, 1), line + reach)

    def __str__(self) -> str:
        return f"{self.path}:{self.start}-{self.end} {self.symbol}".rstrip()


def render(
    spans: Sequence[Span],
    sources: Sources,
    room: int,
    mentioned: Sequence[Span] = (),
    docstrings: bool = True,
) -> str:
    """The spans that fit, by file and the best first, then the places of those that were left."""
    file_at = cache(lambda path: _File(path, sources.lines(path) or [], docstrings))
    chosen: dict[str, set[int]] = {}
    for span in spans:
        if room < LEAST_ROOM_CHARS:
            break
        file = file_at(span.path)
        new = file.lines_for(span) - chosen.get(span.path, set())
        size = sum(len(file.numbered(number)) + 1 for number in new)
        if new and size <= room:
            chosen.setdefault(span.path, set()).update(new)
            room -= size
    blocks = [block for path in chosen for block in file_at(path).blocks(chosen[path])]
    unseen = [
        str(span)
        for span in [*spans, *mentioned]
        if span.symbol and span.start not in chosen.get(span.path, ())
        if sources.may_read(span.path)
    ]
    places = list(dict.fromkeys(unseen))[:MAX_MENTIONED]
    return "\n\n".join(blocks + (["\n".join(["Also:", *places])] if places else []))


class _File:
    def __init__(self, path: str, lines: list[str], docstrings: bool) -> None:
        self._path, self._lines = path, lines
        whole = docstrings or not path.endswith(".py")
        self._skipped = set() if whole else _docstring_tails("\n".join(lines))

    @cached_property
    def _definitions(self) -> list[Definition]:
        language = language_of(self._path)
        return definitions(language, "\n".join(self._lines).encode()) if language else []

    def lines_for(self, span: Span) -> set[int]:
        if span.whole and len(self._lines) <= WHOLE_LINES:
            return set(range(1, len(self._lines) + 1))
        start, end = span.start, min(span.end, span.start + HIT_LINES - 1)
        middle, most = (span.start + span.end) // 2, WHOLE_LINES if span.whole else DEFINITION_LINES
        # They are listed with the outermost first.
        for each in self._definitions if span.whole else reversed(self._definitions):
            if each.start_line <= middle <= each.end_line < each.start_line + most:
                start, end = min(start, each.start_line), max(span.end, each.end_line)
                break
        return set(range(start, min(end, len(self._lines)) + 1)) - self._skipped

    def numbered(self, number: int) -> str:
        return numbered(clip(self._lines[number - 1], MAX_LINE_CHARS), number)

    def blocks(self, numbers: set[int]) -> list[str]:
        runs: list[list[int]] = []
        for number in sorted(numbers):
            if runs and number - runs[-1][1] <= BRIDGED_LINES:
                runs[-1][1] = number
            else:
                runs.append([number, number])
        return [
            f"{self._path}:{first}-{last} (of {len(self._lines)} lines)\n"
            + "\n".join(map(self.numbered, range(first, last + 1)))
            for first, last in runs
        ]


def _docstring_tails(text: str) -> set[int]:
    """The lines of long docstrings, but for their first few and their last."""
    tails: set[int] = set()
    line, at = 1, 0
    for found in _LONG_STRING.finditer(text):
        line, at = line + text.count("\n", at, found.end()), found.end()
        length = found[0].count("\n")
        if found["under_header"] and length > LONG_DOCSTRING_LINES:
            tails.update(range(line - length + 1 + KEPT_DOCSTRING_LINES, line))
    return tails
