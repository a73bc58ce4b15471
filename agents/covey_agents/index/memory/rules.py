"""The rules that a document states, and the habits that commits show."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from covey_agents.index.chunks import headings

MOST_CHARACTERS = 400
MANUAL_BYTES = 4_000
# More lines of code than this are an example, and not a command to run.
MOST_CODE_LINES = 4
FEWEST_COMMITS = 4

RULE = re.compile(
    r"\b(must|should|shall|always|never|do not|don't|make sure|avoid|prefer"
    r"|(is|are) required|we (use|follow|keep|write|name|require|run))\b",
    re.IGNORECASE,
)
STYLE = re.compile(r"\b(conventions?|style|guidelines|standards|naming|rules)\b", re.IGNORECASE)
_INSTRUCTION = re.compile(
    r"^\W*(please )?(use|run|keep|write|add|follow|format|name|put|no|ensure|update)\b|`",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"\b(test|lint|format|changelog|docstring|commit message|style|typ(e hint|ing)|coverage"
    r"|dependenc|compatib|structure|architecture|layout|build)",
    re.IGNORECASE,
)
_DEVELOPMENT = re.compile(
    rf"{STYLE.pattern}|\b(contribut|develop|hacking|test|lint|formatting|commit|pull request)",
    re.IGNORECASE,
)
# About the people and the paperwork around a project. None of it bears on a change to its code.
_COMMUNITY = re.compile(
    r"\b(licen[cs]e (agreement|terms)|conduct|copyright|sponsor|donat|fund(ing|rais)|communit"
    r"|thank|welcome|glad|appreciate|feel free|volunteer|harass|CLA\b|mailing list|forum|discord"
    r"|slack|gitter|stack ?overflow|th(is|ese) (\w+ )?(guide|document))",
    re.IGNORECASE,
)
# About getting a change accepted. Of this, only what it asks of the code is kept.
_PROCESS = re.compile(
    r"\b(issues?|tickets?|(bug )?report(s|ing)? (an? )?(\w+ )?(bug|vulnerab)\w*|bug reports?"
    r"|feature requests?|pull requests?|PRs?|forks?|review\w*|maintainers?|github|rebase"
    r"|discuss\w*|questions?|to contribute|submit\w*)\b",
    re.IGNORECASE,
)
_PROSE_STYLE = re.compile(r"(narrative|writing|doc\w*) style", re.IGNORECASE)
_LEGAL = re.compile(r"licen[cs]", re.IGNORECASE)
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
    sections = list(_sections(name, source))
    if _PROSE_STYLE.search(next((each.title for each in sections if each.title), "")):
        return
    for title, lines in sections:
        if _LEGAL.search(title) or _COMMUNITY.search(title):
            continue
        on_topic = for_contributors or _DEVELOPMENT.search(title)
        for sentence in _statements(lines):
            for_developers = RULE.search(sentence) and (short or _DEVELOPMENT.search(sentence))
            if (on_topic or for_developers) and _guides_code(title, sentence, short):
                yield brief(f"{title}: {sentence}" if title else sentence)


def _guides_code(title: str, sentence: str, in_short_document: bool) -> bool:
    is_example = sentence.count("` `") >= MOST_CODE_LINES
    if is_example or _COMMUNITY.search(sentence) or sentence.endswith((":", "?")):
        return False
    is_rule = bool(RULE.search(sentence) or _INSTRUCTION.search(sentence))
    if _PROCESS.search(sentence) or _PROCESS.search(title):
        return is_rule and bool(_CODE.search(sentence))
    if is_rule or STYLE.search(title):
        return True
    return sentence.count(" ") >= 3 and (in_short_document or bool(_CODE.search(title)))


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
