"""The code that a step starts with. It is sent again in every turn, so its room is small."""

import re
from itertools import chain

from covey_agents.index.syntax import language_of
from covey_agents.reasoning.excerpts import WHOLE_LINES, Span, render
from covey_agents.reasoning.sources import Sources

CHANGE_CHARS, QUESTION_CHARS = 9000, 16_000
SHOWN_HITS = 12
AROUND_NAMED_LINE = 20
MAX_NAMED = 4

_PATH = re.compile(r"""(?<![\w./-])([\w./-]{1,300}\.\w+)(?:(?::|#L)(\d{1,7})|", line (\d{1,7}))?""")
_IMPORT = re.compile(
    r"import |from \S+ import |#include|us(?:e|ing) \S+;|.{0,60}\brequire\b ?[('\"]"
)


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
            if_short = Span(path, 0, -1, whole=True)  # no lines of its own
            spans.append(Span.around(path, line, AROUND_NAMED_LINE) if line else if_short)
    return list(dict.fromkeys(reversed(spans)))[:MAX_NAMED]  # a traceback ends where it matters


def first_code(
    named: list[Span], hits: list[Span], docs: list[Span], sources: Sources, is_question: bool
) -> str:
    """A change needs the code itself. A question is as often answered by docs and docstrings."""
    best, shown = hits[:1], hits[:SHOWN_HITS]
    best_of_file = {hit.path: hit for hit in reversed(hits)}
    unplaced = [span for span in named if span.whole]
    spans = [
        *best,
        *named[:1],
        *_whole(best),
        *(span for each in [*best, *unplaced] for span in _imports(each.path, sources)),
        *shown[:3],
        *named,
        *(best_of_file[span.path] for span in named if span.path in best_of_file),
        *(docs if is_question else []),
        *shown,
        *_whole(shown),
        *docs,
    ]
    room = QUESTION_CHARS if is_question else CHANGE_CHARS
    return render(spans, sources, room, mentioned=hits, docstrings=is_question)


def _whole(spans: list[Span]) -> list[Span]:
    return [span._replace(whole=True) for span in spans]


def _imports(path: str, sources: Sources) -> list[Span]:
    """An edit often needs one more, and would otherwise wait a turn to see where it goes."""
    head = (sources.lines(path) or [])[:WHOLE_LINES] if language_of(path) else []
    found = [number for number, line in enumerate(head, 1) if _IMPORT.match(line)]
    return [Span(path, found[0], found[-1])] if found else []
