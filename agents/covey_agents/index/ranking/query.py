"""Read a query, be it a name, a question or a whole bug report."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from covey_agents.index import terms
from covey_agents.index.paths import is_file_name, module_parts

MOST_CHARACTERS = 12_000
"""Of a longer query, the start and the end count: a log's cause is usually at its end."""

_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
_URL = re.compile(r"https?://\S+")
_CODE = re.compile(r"```.*?```|`[^`\n]+`|^(?:\t|    |>>> |\.\.\. |In \[)[^\n]*", re.S | re.M)
_DOTTED = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*(?:(?:\.|::|#|->)[A-Za-z_$][\w$]*)*\(?")
_JOINT = re.compile(r"\.|::|#|->")
_CODE_SHAPE = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_PLACE = re.compile(
    r"(?<![\w./\\-])([\w./\\-]+\.[A-Za-z]{1,4})\b"
    r"(?:(?:\", line |:|#L|:line |\()(\d{1,7}))?(?:(?:, in |: in | in )(\w+))?"
)
_INNERMOST_FIRST = re.compile(r"^\s+at \S|^goroutine \d|^\s+from \S+:\d+:in ", re.MULTILINE)


class Place(NamedTuple):
    """A file that the query names, as in a traceback."""

    module: list[str]
    line: int | None
    function: str | None

    @property
    def is_frame(self) -> bool:
        return bool(self.line or self.function)


class Query(NamedTuple):
    title: str
    stems: Counter[str]
    title_stems: set[str]
    code_stems: set[str]
    """Of what is written as code."""
    prose_stems: set[str]
    sequence: list[str]
    """The stems of the words' parts, in order."""
    title_length: int
    """How much of `sequence` is the title's."""
    names: dict[str, float]
    """What may be an identifier, and how surely. `Owner.name` is one too."""
    title_names: set[str]
    modules: set[str]
    """Dotted names and their beginnings, spelt as paths."""
    places: list[Place]
    """The innermost frame last."""


def parse(text: str) -> Query:
    if len(text) > MOST_CHARACTERS:
        text = text[: MOST_CHARACTERS * 3 // 4] + "\n" + text[-MOST_CHARACTERS // 4 :]
    text = text.replace("\r\n", "\n").strip("\ufeff \t\n")
    text = _without(_COMMENT, text)
    places = _places(text)
    text = _without(_URL, text)
    title, _, body = text.partition("\n")
    title_sequence, title_stems = _stems(title)
    body_sequence, body_stems = _stems(body)
    code = "\n".join(_CODE.findall(text))
    names = _names(text, set(terms.words(code)))
    code_names = " ".join(name for name, sureness in names.items() if sureness == 1)
    return Query(
        title=title,
        stems=Counter(title_stems + body_stems),
        title_stems=set(title_stems),
        code_stems=set(_stems(code_names)[1]),
        prose_stems=set(_stems(_CODE.sub(" ", body))[1]),
        sequence=title_sequence + body_sequence,
        title_length=len(title_sequence),
        names=names,
        title_names=set(_names(title, set())),
        modules=_modules(text),
        places=places,
    )


def _without(pattern: re.Pattern[str], text: str) -> str:
    """Unless nothing would be left to search for."""
    return pattern.sub(" ", text).strip() or text


def _stems(text: str) -> tuple[list[str], list[str]]:
    """The parts in order; and those with the whole words."""
    split = [terms.cached_stems(word) for word in terms.words(text)]
    sequence = [part for parts, _ in split for part in parts]
    return sequence, sequence + [whole for _, whole in split if whole]


def _names(text: str, in_code: set[str]) -> dict[str, float]:
    names: dict[str, float] = {}
    for written in dict.fromkeys(_DOTTED.findall(text)):
        parts = _JOINT.split(written.rstrip("("))
        marked = len(parts) > 1 or written.endswith("(") or written == text
        for part in parts:
            sure = marked or _CODE_SHAPE.search(part)
            likely = part in in_code or part[0].isupper()
            names[part] = max(names.get(part, 0), 1 if sure else 0.5 if likely else 0.2)
        names |= dict.fromkeys(map(".".join, pairwise(parts)), 1)
    return names


def _modules(text: str) -> set[str]:
    dotted = (_JOINT.split(name.rstrip("("))[:8] for name in set(_DOTTED.findall(text)))
    return {"/".join(parts[:end]) for parts in dotted for end in range(2, len(parts) + 1)}


def _places(text: str) -> list[Place]:
    places = [
        Place(module_parts(path.replace("\\", "/"))[-6:], int(line) if line else None, name or None)
        for path, line, name in _PLACE.findall(text)
        if terms.words(path) and (line or "/" in path or "\\" in path or is_file_name(path))
    ]
    return (places[::-1] if _INNERMOST_FIRST.search(text) else places)[-40:]
