"""The code that a step starts with: files that its task names, and what a search finds for it."""

import re
from typing import NamedTuple

from covey_agents.index.syntax import definitions, language_of
from covey_agents.reasoning.sources import Sources
from covey_agents.workspace.text import numbered

TOTAL_CHARS = 16_000
WHOLE_LINES, HIT_LINES = 120, 40
WIDENED_SPANS = 4
BRIDGED_LINES = 6
AROUND_NAMED_LINE = 20
MAX_LINE_CHARS = 400
MAX_NAMED = 4

_PATH = re.compile(r"""(?<![\w./-])([\w./-]{1,300}\.\w+)(?::(\d{1,7})|", line (\d{1,7}))?""")


class Span(NamedTuple):
    path: str
    start: int
    end: int


def named_in(task: str, sources: Sources) -> list[Span]:
    """Also in a traceback from another machine, whose paths only end like ours."""
    spans = []
    for match in _PATH.finditer(task):
        names = match[1].split("/")
        shortest = min(2, len(names)) if names[0] != "." else 1
        tails = ("/".join(names[skip:]) for skip in range(len(names) - shortest + 1))
        if path := next(filter(sources.exists, tails), None):
            line = int(match[2] or match[3] or 0)
            start, end = line - AROUND_NAMED_LINE, line + AROUND_NAMED_LINE
            spans.append(Span(path, start, end) if line else Span(path, 0, 0))
    return list(dict.fromkeys(spans))[-MAX_NAMED:]  # a traceback ends where it matters


def render(spans: list[Span], sources: Sources) -> str:
    """Grouped by file, the best first, so that cutting the end loses least."""
    texts = {path: sources.lines(path) or [] for path in {span.path for span in spans}}
    chosen: dict[str, set[int]] = {}
    passed_over, room = [], TOTAL_CHARS
    for rank, span in enumerate(spans):
        lines = texts[span.path]
        if not span.end and len(lines) > WHOLE_LINES:  # a long file, named without a line
            continue
        numbers = _widened(span, lines) if rank < WIDENED_SPANS else _near(span, lines, HIT_LINES)
        new = set(numbers) - chosen.get(span.path, set())
        size = sum(len(_numbered(number, lines[number - 1])) + 1 for number in new)
        if size > room:
            passed_over.append(f"{span.path}:{span.start}-{span.end}")
        elif new:
            chosen.setdefault(span.path, set()).update(new)
            room -= size
    blocks = [block for path in chosen for block in _blocks(path, chosen[path], texts[path])]
    return "\n\n".join(blocks + ([f"Also: {', '.join(passed_over)}"] if passed_over else []))


def _widened(span: Span, lines: list[str]) -> range:
    """A fault is often beside the match, so a short file or class is shown whole."""
    if len(lines) <= WHOLE_LINES:
        return range(1, len(lines) + 1)
    language = language_of(span.path)
    if language is None:
        return _near(span, lines, HIT_LINES)
    middle = (span.start + span.end) // 2
    for each in definitions(language, "\n".join(lines).encode()):  # the outermost comes first
        if each.start_line <= middle <= each.end_line < each.start_line + WHOLE_LINES:
            span = Span(span.path, min(span.start, each.start_line), max(span.end, each.end_line))
            break
    return _near(span, lines, WHOLE_LINES)


def _near(span: Span, lines: list[str], most: int) -> range:
    start = max(1, span.start)
    return range(start, min(span.end or most, start + most - 1, len(lines)) + 1)


def _blocks(path: str, numbers: set[int], lines: list[str]) -> list[str]:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and number - runs[-1][1] <= BRIDGED_LINES:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return [
        f"{path}:{first}-{last} (of {len(lines)} lines)\n"
        + "\n".join(_numbered(number, lines[number - 1]) for number in range(first, last + 1))
        for first, last in runs
    ]


def _numbered(number: int, line: str) -> str:
    return numbered(
        line if len(line) <= MAX_LINE_CHARS else f"{line[:MAX_LINE_CHARS]}[...]", number
    )
