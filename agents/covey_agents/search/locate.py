"""An answer without a model: the best-matching definitions and docs, their code and callers."""

import re
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from covey_agents.index.chunks import Kind
from covey_agents.index.paths import Role
from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.ranker import Ranked, rank
from covey_agents.index.syntax import language_of
from covey_agents.index.view import Passage, TreeIndex
from covey_agents.search.excerpts import Excerpts
from covey_agents.search.relevance import Relevance
from covey_agents.workspace.wording import shown
from covey_protocol.answers import Answer, Citation

_MOST_DEFINITIONS, _MOST_OF_A_FILE, _MOST_DOCS = 4, 3, 1
_WITH_CALLERS, _MOST_CALLERS = 2, 3
_SHOWN_LINES = 24
_LEAST_SCORE = 0.05
"""As a share of the best definition's."""
_ABOUT_THE_PROJECT = re.compile(
    r"what(?: is|'s| does) (?:this|the) (?:project|repo|repository|codebase|library)"
    r"(?: do| about| for)?\W*",
    re.IGNORECASE,
)
_README_SECTIONS = 2

Callers = Callable[[str, str, int], list[tuple[str, int, str]]]
"""From a definition's path, its name and a limit, to each call's path, line and caller."""


def candidates(
    index: TreeIndex, query: Query, allowed: NDArray[np.bool_], bonuses: Mapping[int, float] = {}
) -> tuple[list[Ranked], list[Ranked]]:
    """The best of everything, and the best of the docs."""
    docs = rank(index, query, _MOST_DOCS, allowed=allowed & (index.roles == Role.DOC))
    return rank(index, query, _MOST_DEFINITIONS, _MOST_OF_A_FILE, allowed, bonuses), docs


def answer(
    index: TreeIndex,
    query: Query,
    allowed: NDArray[np.bool_],
    bonuses: Mapping[int, float],
    callers: Callers,
) -> Answer:
    relevance = Relevance(index, query, allowed)
    passages = _introduction(index, query, allowed) or choose(
        *candidates(index, query, allowed, bonuses), relevance
    )
    if not passages:
        return Answer(_nothing(relevance.unknown_words))
    excerpts = Excerpts(index, query)
    sections, citations = [], []
    for place, passage in enumerate(passages):
        sections.append(_section(passage, excerpts))
        if passage.role is not Role.COMMIT:
            citations.append(Citation(shown(passage.path), passage.start_line, passage.end_line))
        if place < _WITH_CALLERS and passage.kind in (Kind.FUNCTION, Kind.CLASS):
            calls = callers(passage.path, passage.symbol, _MOST_CALLERS)
            sections += [_called_by(calls)] if calls else []
    absent = [word for word in relevance.unknown_words if query.names.get(word) == 1]
    notes = [f"{_no_file_has(absent)}: these are the nearest matches."] if absent else []
    return Answer("\n\n".join(sections), citations, notes)


def choose(code: list[Ranked], docs: list[Ranked], relevance: Relevance) -> list[Passage]:
    chosen = [
        each for each in code[:_MOST_DEFINITIONS] if each.score >= _LEAST_SCORE * code[0].score
    ]
    if not any(map(relevance.is_good, chosen)):
        chosen = []
    is_doc = (Role.DOC, Role.COMMIT)
    if not any(each.passage.role in is_doc for each in chosen):
        chosen += [each for each in docs if relevance.is_good(each)]
    return [each.passage for each in chosen]


def _introduction(index: TreeIndex, query: Query, allowed: NDArray[np.bool_]) -> list[Passage]:
    """The README's start, for a question about the whole project, which has no word to match."""
    if _ABOUT_THE_PROJECT.fullmatch(query.title):
        for file in allowed.nonzero()[0].tolist():
            if re.fullmatch(r"readme(?:\.\w+)?", index.path(file), re.IGNORECASE):
                first, count = index.chunk_starts[file], index.chunk_counts[file]
                return list(map(index.passage, range(first, first + count)[:_README_SECTIONS]))
    return []


def _nothing(unknown_words: list[str]) -> str:
    text = "Nothing in this repository matches the question well."
    if unknown_words:
        text += f" {_no_file_has(unknown_words)}."
    return text + " Try a name or words from the code, or `covey search` for weaker matches."


def _no_file_has(words: list[str]) -> str:
    return "No file has " + ", ".join(map(_code_span, words[:5]))


def _section(passage: Passage, excerpts: Excerpts) -> str:
    body = excerpts.window(passage, _SHOWN_LINES)
    place = f"{shown(passage.path)}:{passage.start_line}-{passage.end_line}"
    if passage.role is Role.COMMIT:
        place = f"commit {passage.path[:12]}"
    title = _code_span(place) + (f" {_code_span(passage.symbol)}" if passage.symbol else "")
    fence = _backticks(body, 3)
    return f"{title}\n\n{fence}{language_of(passage.path) or ''}\n{body}\n{fence}"


def _called_by(calls: list[tuple[str, int, str]]) -> str:
    return "Called from:\n" + "\n".join(
        f"- {_code_span(f'{shown(path)}:{line}')}" + (f" in {_code_span(name)}" if name else "")
        for path, line, name in calls
    )


def _code_span(text: str) -> str:
    ticks, text = _backticks(text, 1), text.replace("\n", " ")
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _backticks(text: str, least: int) -> str:
    """A delimiter that the text cannot close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
