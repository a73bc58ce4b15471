"""Finds how a search's indentation differs from the file's, to correct the replacement. Pure."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise

BLANKS = " \t"
USUAL_WIDTHS = (4, 2, 8, 3)

Restyle = Callable[[str], str]


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(BLANKS))]


def indents(lines: list[str]) -> list[str]:
    return [indent_of(line) for line in lines if line.strip()]


def reindent(old: list[str], found: list[str], new: list[str], file: list[str]) -> list[str] | None:
    """`new`, indented as `found` is. Nothing if `old` and `found` are nested differently."""
    sent, real = indents(old), indents(found)
    if sent == real:
        return new
    for restyle in _restyles(sent + indents(new), real, indents(file)):
        if shift := _shift([restyle(indent) for indent in sent], real):
            return _moved(new, restyle, *shift)
    if old[0].strip() and not sent[0] and sent[1:] == real[1:]:
        # Only the first line lost its indentation, as when a selection starts at the first word.
        return [real[0] + line if line.strip() else line for line in new[:1]] + new[1:]
    return None


def _restyles(sent: list[str], real: list[str], file: list[str]) -> Iterator[Restyle]:
    """Ways to turn the search's style of indentation into the file's, likeliest first."""
    sent_tabs = any("\t" in indent for indent in sent)
    sample = [indent for indent in real if indent] or [indent for indent in file if indent]
    file_tabs = 2 * sum(indent[0] == "\t" for indent in sample) > len(sample)
    sent_step, file_step = _smallest_step(sent), _commonest_step(file)
    if file_tabs and not sent_tabs:
        yield from (_convert(" " * width, "\t") for width in (sent_step, *USUAL_WIDTHS))
    if sent_tabs and sample and not file_tabs:
        yield from (_convert("\t", " " * width) for width in (file_step, *USUAL_WIDTHS))
    yield lambda indent: indent
    if not sent_tabs and not file_tabs:
        yield _convert(" " * sent_step, " " * file_step)


def _convert(unit: str, into: str) -> Restyle:
    return lambda indent: indent.replace(unit, into)


def _smallest_step(found: list[str]) -> int:
    steps = (b - a for a, b in pairwise(sorted({0, *map(len, found)})))
    return min((step for step in steps if step in USUAL_WIDTHS), default=4)


def _commonest_step(found: list[str]) -> int:
    steps = Counter(len(b) - len(a) for a, b in pairwise(found))
    return max(USUAL_WIDTHS, key=steps.__getitem__)


def _shift(sent: list[str], real: list[str]) -> tuple[str, str] | None:
    """The prefix to drop and the prefix to add that turn every `sent` into its `real`."""
    extra = len(sent[0]) - len(real[0])
    drop, add = (sent[0][:extra], "") if extra > 0 else ("", real[0][:-extra] if extra else "")
    pairs = zip(sent, real, strict=True)
    fits = all(a.startswith(drop) and add + a[len(drop) :] == b for a, b in pairs)
    return (drop, add) if fits else None


def _moved(lines: list[str], restyle: Restyle, drop: str, add: str) -> list[str] | None:
    if not all(restyle(indent).startswith(drop) for indent in indents(lines)):
        return None  # A line would start left of the margin.
    return [
        add + restyle(indent_of(line))[len(drop) :] + line.lstrip(BLANKS) if line.strip() else line
        for line in lines
    ]
