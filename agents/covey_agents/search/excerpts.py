"""The lines of a passage that are worth showing for a query."""

from functools import lru_cache

import numpy as np

from covey_agents.index.paths import Role
from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.weighting import FILLER
from covey_agents.index.view import Passage, TreeIndex

_WIDEST_LINE = 200
_MOST_STEMS = 12


class Excerpts:
    def __init__(self, index: TreeIndex, query: Query) -> None:
        self._index = index
        stems = [stem for stem in query.stems if stem not in FILLER] or list(query.stems)
        # The stemmer turns a final `y` into `i`, which the text does not have.
        self._stems = [stem.removesuffix("i") or stem for stem in stems[:_MOST_STEMS]]
        self._line_ends = lru_cache(self._find_line_ends)

    def heading(self, passage: Passage) -> str:
        """A commit goes by its subject."""
        if passage.role is Role.COMMIT:
            return self._text(passage._replace(start_line=1, end_line=1))[:_WIDEST_LINE]
        return passage.symbol

    def best_lines(self, passage: Passage, count: int) -> str:
        """The few lines with most of the query's words, numbered."""
        text = self._text(passage)
        lines, matches = text.split("\n"), self._matches(text)
        best = sorted(range(len(lines)), key=lambda line: -matches[line])[:count]
        chosen = sorted(line for line in best if matches[line]) or [0]
        return "\n".join(
            f"{passage.start_line + line}\t{self._clip(lines[line].strip())}" for line in chosen
        )

    def window(self, passage: Passage, count: int) -> tuple[int, list[str]]:
        """At most `count` consecutive lines, and the first one's number. The start is preferred."""
        text = self._text(passage)
        lines, matches = text.split("\n"), self._matches(text)
        best = matches.index(max(matches))
        start = 0 if best < count else min(best - count // 3, len(lines) - count)
        shown = [self._clip(line.rstrip()) for line in lines[start : start + count]]
        return passage.start_line + start, shown

    def _matches(self, text: str) -> list[float]:
        """For each line, the stems that it has. One that is all over the passage counts less."""
        text = text.lower()
        matches = [0.0] * (text.count("\n") + 1)
        for stem in self._stems:
            if times := text.count(stem):
                line, at = 0, text.find(stem)
                start = 0
                while at >= 0:
                    line += text.count("\n", start, at)
                    matches[line] += times**-0.5
                    start = text.find("\n", at)
                    at = text.find(stem, start) if start >= 0 else -1
        return matches

    def _clip(self, line: str) -> str:
        if len(line) <= _WIDEST_LINE:
            return line
        lowered = line.lower()
        found = (at for stem in self._stems if (at := lowered.find(stem)) >= 0)
        start = max(0, min(next(found, 0) - _WIDEST_LINE // 4, len(line) - _WIDEST_LINE))
        end = start + _WIDEST_LINE
        return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))

    def _text(self, passage: Passage) -> str:
        ends = self._line_ends(passage.blob)
        start, end = ends[passage.start_line - 1] + 1, ends[passage.end_line]
        return self._index.blob(passage.blob)[start:end].decode("utf-8-sig", errors="replace")

    def _find_line_ends(self, blob: str) -> np.ndarray:
        source = np.frombuffer(self._index.blob(blob), np.uint8)
        return np.concatenate([[-1], (source == ord("\n")).nonzero()[0], [len(source)]])
