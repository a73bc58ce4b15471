"""The rules that a document states, and the habits that commits show."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from covey_agents.index.chunks import headings

MOST_CHARACTERS = 400
MANUAL_BYTES = 4_000
FEWEST_COMMITS = 4

RULE = re.compile(
    r"\b(must|should|shall|always|never|do not|don't|make sure|avoid|prefer"
    r"|(is|are) required|we (use|follow|keep|write|name|require|run))\b",
    re.IGNORECASE,
)
_INSTRUCTION = re.compile(r"^(use|run|keep|write|add|follow|format|name|put|no)\b|`", re.IGNORECASE)
_COURTESY = re.compile(r".{0,40}\b(thank|welcome|glad|appreciate|feel free)", re.IGNORECASE)
STYLE = re.compile(r"\b(conventions?|style|guidelines|standards|naming|rules)\b", re.IGNORECASE)
_DEVELOPMENT = re.compile(
    rf"{STYLE.pattern}|\b(contribut|develop|hacking|test|lint|formatting|commit|pull request)",
    re.IGNORECASE,
)
_LEGAL = re.compile(r"licen[cs]e|conduct|copyright|sponsor|donat", re.IGNORECASE)
_NOT_IN_FORCE = re.compile(
    r"^\W*status\W+(superseded|rejected|deprecated|proposed|draft)", re.I | re.M
)

_FENCE = re.compile(r"\s*(```|~~~)")
_ITEM = re.compile(r"\s*([-*+]|\d+[.)])\s+(\[[ x]\]\s+)?")
_MARKUP = re.compile(r"\s*(<|\||\.\. |\[!|!\[|\[[^]]*\]:|\W*$)")
_LINK = re.compile(r"\[([^][]*)\]\([^()]*\)")
_SENTENCE_END = re.compile(r"(?<=[a-z`)][.!?])(?<!e\.g\.)(?<!i\.e\.) (?=[A-Z])")

_SUBJECT_STYLES = {
    r"(feat|fix|docs|chore|refactor|test|build|ci|perf|style)(\([^)]*\))?!?: ": (
        "follow Conventional Commits"
    ),
    r"\[?[\w./-]+[]:] ": "start with the area that they change",
    r".*(#\d+|\b[A-Z]{2,}-\d+)": "name an issue or a pull request",
    r"[A-Z][a-z]+ed ": "are in the past tense",
    r"[A-Z][a-z]+(?<!ed)(?<!ing)(?<![^s]s) ": "start with a capital, in the imperative",
}


class Section(NamedTuple):
    title: str
    lines: list[str]


def stated(name: str, source: bytes, for_contributors: bool) -> Iterator[str]:
    """A long README is a manual: its rules are for the project's users, unless they say not."""
    short = len(source) < MANUAL_BYTES
    for title, lines in _sections(name, source):
        if _LEGAL.search(title):
            continue
        on_topic = for_contributors or _DEVELOPMENT.search(title)
        for sentence in _statements(lines):
            weighty = (
                sentence.count(" ") >= 4 or _INSTRUCTION.search(sentence) or STYLE.search(title)
            )
            rule = RULE.search(sentence) and (on_topic or short or _DEVELOPMENT.search(sentence))
            if rule or (on_topic and weighty and not _COURTESY.match(sentence)):
                yield brief(f"{title}: {sentence}" if title else sentence)


def decided(name: str, source: bytes) -> Iterator[str]:
    """A decision record's title and decision, if it is in force."""
    sections = [each for each in _sections(name, source) if each.title]
    if not sections or _NOT_IN_FORCE.search(source.decode(errors="replace")):
        return
    named = [each for each in sections[1:] if re.match(r"(?i)decision(?! drivers)", each.title)]
    text = " ".join(said for each in named or sections for said in _statements(each.lines))
    yield brief(f"{sections[0].title}: {text}")


def habits(subjects: Sequence[str]) -> Iterator[str]:
    """What most of these commit subjects, the newest first, have in common."""
    for pattern, habit in _SUBJECT_STYLES.items():
        following = [subject for subject in subjects if re.match(pattern, subject)]
        if len(following) >= max(FEWEST_COMMITS, 0.6 * len(subjects)):
            yield brief(f'Commit messages {habit}, as in "{following[0]}".')
            return


def brief(text: str, width: int = MOST_CHARACTERS) -> str:
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else line[: width - 3] + "..."


def _sections(name: str, source: bytes) -> Iterator[Section]:
    raw = source.removeprefix(b"\xef\xbb\xbf").splitlines()
    lines = [line.decode(errors="replace") for line in raw]
    start, title = 0, ""
    for number, heading in headings(raw, not name.lower().endswith(".rst")):
        yield Section(title, lines[start : number - 1])
        start, title = number, _LINK.sub(r"\1", heading.decode(errors="replace")[:80]).strip("# \t")
    yield Section(title, lines[start:])


def _statements(lines: list[str]) -> Iterator[str]:
    """Sentences. A list item stays whole, and so does a command with the words before it."""
    for block, listed in _blocks(lines):
        text = _LINK.sub(r"\1", " ".join(" ".join(block).split())[: 10 * MOST_CHARACTERS])
        yield from filter(None, [text] if listed else _SENTENCE_END.split(text))


def _blocks(lines: list[str]) -> Iterator[tuple[list[str], bool]]:
    block: list[str] = []
    listed = fenced = False
    for line in lines:
        if _FENCE.match(line):
            # Code belongs to the words that lead up to it.
            fenced, listed = not fenced, True
        elif fenced:
            if (code := line.strip().removeprefix("$ ")) and not code.startswith("# "):
                block.append(f"`{code}`")
        elif item := _ITEM.match(line):
            yield block, listed
            block, listed = [line[item.end() :]], True
        elif not _MARKUP.match(line):
            block.append(line)
        elif not (block and block[-1].rstrip().endswith(":")):
            yield block, listed
            block, listed = [], False
    yield block, listed
