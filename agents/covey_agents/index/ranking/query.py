"""Read a query, be it a name, a question or a whole bug report."""

import re
from collections import defaultdict
from itertools import chain, cycle, pairwise
from typing import NamedTuple

from covey_agents.index import terms
from covey_agents.index.paths import is_file_name, module_parts
from covey_agents.index.ranking.stop_words import FILLER, STOP_WORDS, VAGUE

MOST_CHARACTERS = 12_000
"""Of a longer query, the start and the end count: a log's cause is usually at its end."""

_IN_TRACE, _IN_COMPOUND = 0.3, 0.5
"""What a stem counts for in a traceback, which is long and mostly about bystanders, and in an
identifier of several words, which has a stem for each and one for the whole."""

_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
_URL = re.compile(r"https?://\S+")
_CODE = re.compile(r"```.*?```|`[^`\n]+`|^(?:\t|    |>>> |\.\.\. |In \[)[^\n]*", re.S | re.M)
_JOINT = re.compile(r"\.|::|#|->|\\(?=[A-Z])")
_DOTTED = re.compile(rf"(?<![\w$])[A-Za-z_$][\w$]*(?:(?:{_JOINT.pattern})[A-Za-z_$][\w$]*)*\(?")
_CODE_SHAPE = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_KIND = "(?:function|method|class|macro|hook)"
_LABELLED = re.compile(
    rf"`(\w+)`|\bthe (\w+) {_KIND}\b|\bis (\w+) (?:defined|declared)\b|\bdoes (\w+) do\b",
    re.IGNORECASE,
)
_SUBJECT = re.compile(
    rf"""(?: ^ | \b(?:does|is|calls|uses|of|explain|find|show|{_KIND})\s )
    (?: the\s(?=\w+\s{_KIND}) )? `?(\w+)[()`]{{0,3}} (?: \s{_KIND} )?
    (?: \s(?:do|work|defined|implemented|called|used|live) )? \W*$""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACE = re.compile(
    r"(?<![\w./\\-])([\w./\\-]+\.[A-Za-z]{1,4})\b"
    r"(?:(?:\", line |:|#L|:line |\()(\d{1,7}))?(?:(?:, in |: in | in )(\w+))?"
)
_TRACE = re.compile(
    r"""^((?:
        [ \t]*File\ ".*,\ line\ \d.*\n.*    # Python: a frame and its line of code
        | \S+\.py(?::\d+:|\ in\ ).*\n.*       # pytest, IPython
        | [ \t]*(?:-+>\ *)?\d+\ .*             # a numbered listing
        | [ \t]+at\ \S.*\d\)?                  # JavaScript, Java, C#
    )$)""",
    re.MULTILINE | re.VERBOSE,
)
_INNERMOST_FIRST = re.compile(r"^[ \t]+(at \S|from \S+:\d+:in )|^goroutine \d", re.MULTILINE)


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
    stems: dict[str, float]
    """How often each occurs."""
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
    subject: list[str]
    """If the query is after one name, the ways to spell it, the most exact first."""
    filler: frozenset[str]
    vague: frozenset[str]
    """The stop words, without those that the title uses as names, as in `app.use`."""

    @property
    def search_stems(self) -> list[str]:
        return [stem for stem in self.stems if stem not in self.filler] or list(self.stems)


def parse(text: str) -> Query:
    if len(text) > MOST_CHARACTERS:
        text = text[: MOST_CHARACTERS * 3 // 4] + "\n" + text[-MOST_CHARACTERS // 4 :]
    text = text.replace("\r\n", "\n").strip("\ufeff \t\n")
    text = _without(_COMMENT, text)
    places = _places(text)
    text = _without(_URL, text)
    title, _, body = text.partition("\n")
    pieces = zip(_TRACE.split(body), cycle([1, _IN_TRACE]))
    sequence, stems = _counted([(title, 1), *pieces])
    title_sequence, title_stems = _counted([(title, 1)])
    subject = "" if body else _stop_word_asked_about(title)
    labelled = dict.fromkeys(filter(None, chain([subject], *_LABELLED.findall(title))), 1.0)
    title_names = _names(title, set()) | labelled
    names = _names(text, set(terms.words("\n".join(_CODE.findall(text))))) | labelled
    sure = (terms.all_stems(name) for name, sureness in title_names.items() if sureness == 1)
    as_names = {own[0] for own in sure if len(own) == 1}
    code_names = " ".join(name for name, sureness in names.items() if sureness == 1)
    return Query(
        title=title,
        stems=stems,
        title_stems=set(title_stems),
        code_stems=set(terms.all_stems(code_names)),
        prose_stems=set(terms.all_stems(_CODE.sub(" ", body))),
        sequence=sequence,
        title_length=len(title_sequence),
        names=names,
        title_names=set(title_names),
        modules=_modules(text),
        places=places,
        subject=[subject] if subject else _spellings(title),
        filler=(STOP_WORDS if subject else FILLER) - as_names,
        vague=VAGUE - as_names,
    )


def _without(pattern: re.Pattern[str], text: str) -> str:
    """Unless nothing would be left to search for."""
    return pattern.sub(" ", text).strip() or text


def _counted(texts: list[tuple[str, float]]) -> tuple[list[str], dict[str, float]]:
    """The stems of the words' parts in order, and all stems with their weighted counts."""
    sequence: list[str] = []
    counts: dict[str, float] = defaultdict(float)
    for text, weight in texts:
        for parts, whole in map(terms.cached_stems, terms.words(text)):
            sequence += parts
            for stem in parts:
                counts[stem] += weight * _IN_COMPOUND if whole else weight
            if whole:
                counts[whole] += weight * _IN_COMPOUND
    return sequence, dict(counts)


def _stop_word_asked_about(line: str) -> str:
    """The subject of a question that has only stop words: `use` in "how does use work?"."""
    only_stop_words = STOP_WORDS.issuperset(terms.all_stems(re.sub(_KIND, "", line)))
    return found[1] if only_stop_words and (found := _SUBJECT.search(line)) else ""


def _spellings(line: str) -> list[str]:
    """Of a line that is one name. `json` in `package.json` is too plain to stand alone."""
    name = line.strip("`").removesuffix("()")
    if not _DOTTED.fullmatch(name):
        return []
    *owners, last = _JOINT.split(name)
    stands_alone = not owners or last[0].isupper() or _CODE_SHAPE.search(last)
    return [f"{owner}.{last}" for owner in owners[-1:]] + ([last] if stands_alone else [])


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
