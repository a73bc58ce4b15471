"""Code for a prompt: files that a task names, and what a search finds, widened to definitions."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from covey_agents.index.syntax import definitions, language_of
from covey_agents.reasoning.sources import Sources
from covey_agents.workspace.text import numbered

TOTAL_CHARS = 16_000
WHOLE_LINES, HIT_LINES = 120, 40
WIDENED_SPANS, SHOWN_HITS = 4, 8
BRIDGED_LINES = 6
AROUND_NAMED_LINE = 20
MAX_LINE_CHARS = 400
MAX_NAMED = 4

_PATH = re.compile(r"""(?<![\w./-])([\w./-]{1,300}\.\w+)(?:(?::|#L)(\d{1,7})|", line (\d{1,7}))?""")
_IMPORT = re.compile(
    r"import |from \S+ import |#include|us(?:e|ing) \S+;|.{0,60}\brequire\b ?[('\"]"
)


class Span(NamedTuple):
    path: str
    start: int
    end: int
    symbol: str = ""

    @classmethod
    def of(cls, hit: dict[str, Any]) -> "Span":
        return cls(hit["path"], hit["start_line"], hit["end_line"], hit.get("symbol") or "")

    @classmethod
    def around(cls, path: str, line: int, reach: int) -> "Span":
        return cls(path, line - reach, line + reach)

    def __str__(self) -> str:
        return f"{self.path}:{max(self.start, 1)}-{self.end} {self.symbol}".rstrip()


def named_in(task: str, sources: Sources) -> list[Span]:
    """Also in a traceback from another machine, whose paths only end like ours."""
    spans = []
    for match in _PATH.finditer(task):
        names = match[1].split("/")
        shortest = min(2, len(names)) if names[0] != "." else 1
        tails = ["/".join(names[skip:]) for skip in range(len(names) - shortest + 1)]
        # An installed package's paths lack a folder such as src/.
        longer = (sources.ending_with(tail) for tail in tails if "/" in tail)
        if path := next(chain(filter(sources.exists, tails), filter(None, longer)), None):
            line = int(match[2] or match[3] or 0)
            spans.append(Span.around(path, line, AROUND_NAMED_LINE) if line else Span(path, 0, 0))
    return list(dict.fromkeys(reversed(spans)))[:MAX_NAMED]  # a traceback ends where it matters


def at_start(named: list[Span], hits: list[Span], docs: list[Span], sources: Sources) -> str:
    """The best hits with the best of each named file, and the places of the weaker ones."""
    best = {hit.path: hit for hit in reversed(hits)}
    shown = [*named, *hits[:SHOWN_HITS], *(best[s.path] for s in named if s.path in best), *docs]
    paths = dict.fromkeys(span.path for span in [*named, *hits[:1]])
    imports = (span for path in paths for span in _imports(path, sources))
    shown[WIDENED_SPANS:WIDENED_SPANS] = imports
    return render(shown, sources, mentioned=hits[SHOWN_HITS:])


def _imports(path: str, sources: Sources) -> list[Span]:
    """An edit often needs one more, and would otherwise wait a turn to see where it goes."""
    head = (sources.lines(path) or [])[:WHOLE_LINES] if language_of(path) else []
    found = [number for number, line in enumerate(head, 1) if _IMPORT.match(line)]
    return [Span(path, found[0], found[-1])] if found else []


def render(
    spans: list[Span],
    sources: Sources,
    room: int = TOTAL_CHARS,
    widened: int = WIDENED_SPANS,
    outermost: bool = True,
    mentioned: Sequence[Span] = (),
) -> str:
    """Grouped by file, the best first, so that cutting the end loses least."""
    texts = {path: sources.lines(path) or [] for path in {span.path for span in spans}}
    chosen: dict[str, set[int]] = {}
    passed_over = []
    for rank, span in enumerate(spans):
        lines = texts[span.path]
        if not span.end and len(lines) > WHOLE_LINES:  # a long file, named without a line
            continue
        numbers = (
            _widened(span, lines, outermost) if rank < widened else _near(span, lines, HIT_LINES)
        )
        new = set(numbers) - chosen.get(span.path, set())
        size = sum(len(_numbered(number, lines[number - 1])) + 1 for number in new)
        if size > room:
            passed_over.append(span)
        elif new:
            chosen.setdefault(span.path, set()).update(new)
            room -= size
    blocks = [block for path in chosen for block in _blocks(path, chosen[path], texts[path])]
    unseen = dict.fromkeys(
        str(span)
        for span in [*passed_over, *mentioned]
        if not {span.start, span.end} <= chosen.get(span.path, set())
        if sources.may_read(span.path)
    )
    return "\n\n".join(blocks + (["\n".join(["Also:", *unseen])] if unseen else []))


def _widened(span: Span, lines: list[str], outermost: bool) -> range:
    """A fault is often beside the match, so a short file or class is shown whole.

    A model that asked for one thing gets only the innermost definition around it.
    """
    if outermost and len(lines) <= WHOLE_LINES:
        return range(1, len(lines) + 1)
    language = language_of(span.path)
    if language is None:
        return _near(span, lines, HIT_LINES)
    middle = (span.start + span.end) // 2
    found = definitions(language, "\n".join(lines).encode())  # the outermost comes first
    for each in found if outermost else reversed(found):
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
