"""The code that a step starts with: files that its task names, and what a search finds for it."""

import re
from typing import NamedTuple

from covey_agents.reasoning.sources import Sources

TOTAL_CHARS = 16_000
WHOLE_FILE_LINES = 120
FIRST_HIT_LINES, OTHER_HIT_LINES = 120, 60
MARGIN_LINES = 3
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
    """Best first, so that cutting the end loses least. No line is shown twice."""
    blocks: list[str] = []
    shown: set[tuple[str, int]] = set()
    room = TOTAL_CHARS
    for path, start, end in spans:
        lines = sources.lines(path) or []
        if len(lines) <= WHOLE_FILE_LINES:
            start, end = 1, len(lines)
        elif not end:  # a long file, named without a line
            continue
        most = OTHER_HIT_LINES if blocks and start > 1 else FIRST_HIT_LINES
        start = max(1, start - MARGIN_LINES)
        wanted = range(start, min(end + MARGIN_LINES, start + most - 1, len(lines)) + 1)
        numbers = [number for number in wanted if (path, number) not in shown]
        if len(numbers) <= (MARGIN_LINES if len(numbers) < len(wanted) else 0):
            continue
        numbers = list(range(numbers[0], numbers[-1] + 1))
        heading = f"{path}:{numbers[0]}-{numbers[-1]} (of {len(lines)} lines)"
        block = "\n".join([heading, *(_numbered(n, lines[n - 1]) for n in numbers)])
        if len(block) > room:
            block = f"{heading}: not shown"
        else:
            shown.update((path, number) for number in numbers)
        blocks.append(block)
        room -= len(block)
    return "\n\n".join(blocks)


def _numbered(number: int, line: str) -> str:
    return f"{number}\t{line[:MAX_LINE_CHARS]}{' [...]' if len(line) > MAX_LINE_CHARS else ''}"
