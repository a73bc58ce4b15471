"""The lines of a passage that are worth showing for a query."""

import re
from collections.abc import Callable
from itertools import groupby

from covey_agents.index.chunks import commit_trailer
from covey_agents.index.paths import Role
from covey_agents.index.ranking.query import Query
from covey_agents.index.view import Passage, TreeIndex

_WIDEST_LINE = 200
_MOST_STEMS = 12
_OPENING_LINES = 3
_COMMENT = re.compile(r"\s*(//|/?\*|#)")


class Excerpts:
    def __init__(self, index: TreeIndex, query: Query) -> None:
        self._index = index
        # The stemmer turns a final `y` into `i`, which the text does not have.
        self._stems = [stem.removesuffix("i") or stem for stem in query.search_stems[:_MOST_STEMS]]

    def best_lines(self, passage: Passage, count: int, may_name: Callable[[str], bool]) -> str:
        """The few lines with most of the query's words, numbered; and a commit's date and files."""
        text = self._index.text(passage)
        lines, matches = text.split("\n"), self._matches(text)
        best = sorted(range(len(lines)), key=lambda line: -matches[line])[:count]
        chosen = sorted(line for line in best if matches[line]) or [0]
        shown = [f"{passage.start_line + n}\t{self._clip(lines[n].strip())}" for n in chosen]
        if passage.role is Role.COMMIT:
            date, files = commit_trailer(self._index.blob(passage.blob))
            shown.append("\t" + self._clip(" ".join([date, "Files:", *filter(may_name, files)])))
        return "\n".join(shown)

    def window(self, passage: Passage, count: int) -> str:
        """About `count` lines: the signature or heading, and those around the best match."""
        text = self._index.text(passage)
        lines, matches = text.split("\n"), self._matches(text)
        name = passage.symbol.rpartition(".")[2]
        naming = (n for n, line in enumerate(lines) if name in line and not _COMMENT.match(line))
        signature, best = next(naming, 0), matches.index(max(matches))
        start = 0 if best < count else min(best - count // 3, len(lines) - count)
        wanted = {*range(signature, signature + _OPENING_LINES), *range(start, start + count)}
        shown: list[str] = []
        for is_wanted, run in groupby(range(len(lines)), wanted.__contains__):
            shown += [self._clip(lines[n].rstrip()) for n in run] if is_wanted else ["…"]
        return "\n".join(shown)

    def _matches(self, text: str) -> list[float]:
        """For each line, the stems that it has. One that is all over the passage counts less."""
        text = text.casefold()
        matches = [0.0] * (text.count("\n") + 1)
        for stem in self._stems:
            times, line, start = text.count(stem), 0, 0
            while times and start >= 0 and (at := text.find(stem, start)) >= 0:
                line += text.count("\n", start, at)
                matches[line] += times**-0.5
                start = text.find("\n", at)
        return matches

    def _clip(self, line: str) -> str:
        if len(line) <= _WIDEST_LINE:
            return line
        lowered = line.casefold()
        found = (at for stem in self._stems if (at := lowered.find(stem)) >= 0)
        start = max(0, min(next(found, 0) - _WIDEST_LINE // 4, len(line) - _WIDEST_LINE))
        end = start + _WIDEST_LINE
        return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))
