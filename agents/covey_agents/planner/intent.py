"""What kind of goal this is, judged from its words alone."""

import re

from covey_protocol.references import REFERENCE

MIN_PARTS = 3
MAX_QUESTION_SENTENCES = 4
"""A longer text that only ends by asking ("Is this intended?") is a bug report."""
_VERBS = (
    "add|adjust|build|bump|change|clean|convert|correct|create|delete|deprecate|disable|document|"
    "drop|edit|enable|expose|extend|extract|fix|handle|implement|improve|introduce|make|merge|"
    "migrate|modify|move|optimi[sz]e|patch|port|refactor|remove|rename|repair|replace|resolve|"
    "rewrite|simplify|speed|split|support|switch|update|upgrade|wire|write"
)
_POLITE = r"(?:(?:please|also|then|and|so|now|first|next|finally|(?:can|could|would) you),? ){0,5}"
_ORDER = re.compile(rf"{_POLITE}(?:{_VERBS}) ", re.IGNORECASE)
_REQUEST = re.compile(
    r"(?:and |so )?(?:(?:can|could|would|will|shall|should) (?:you|we)|why not|why don't|"
    r"(?:how|what) about) "
    r"(?!(?:please )?(?:explain|describe|tell|show|list|find|summari[sz]e)\b)",
    re.IGNORECASE,
)
_ASKING = re.compile(
    r"(?:please |(?:can|could|would) you (?:please )?)?"
    r"(?:what|why|where|which|who|how|explain|describe|summari[sz]e|tell me|show me)\b",
    re.IGNORECASE,
)
# "Where x is called, pass y" and "What the parser returns should be a list" ask nothing.
_OPENS_WITH_CLAUSE = re.compile(
    r"where (?!(?:is|are|was|were|do|does|did|can|could|should|would|will|has|have|in|exactly)\b)"
    r"(?:[^,]+, |(?:possible|needed|necessary) )"
    r"|(?:what|how|where) (?:the|we|it|this) .*\b(?:should|must|needs? to)\b",
    re.IGNORECASE,
)
_WRITES_PROSE = re.compile(
    r"(?:please )?(?:explain|describe|summari[sz]e) .*\b(?:in|into|to|with|as) "
    r"(?:(?:a|an|the|its|our) )?"
    r"(?:readme|docs|changelog|docstrings?|comments?|\S+\.(?:md|rst))\W*$",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(
    r"(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have|when|in|from)\b(?!')",
    re.IGNORECASE,
)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]{0,300}`", re.DOTALL)
_GLUE = "\0"
_STOP, _PAUSE = re.compile(r"(?<=[.?!]) "), re.compile(r"(?<=[;:,]) | (?=(?:and|then) )")
_BULLET = re.compile(r"^(?:[-*•](?: \[.\])?|\(?\d{1,2}[.)]) ")
_REPORT = re.compile(r"to reproduce|traceback \(|(?:expected|actual) (?:behavio|result)", re.I)
_REPORT_HEADING = re.compile(
    r"(?:how to reproduce|what happen(?:ed|s)|what (?:did you|I|you) (?:do|did|see|expect)[\w ]*)"
    r"\W*$",
    re.IGNORECASE,
)
_SWEEPING = re.compile(
    r"\b(?:in parallel|step by step|across the (?:whole |entire )?(?:code ?base|repo|project))",
    re.IGNORECASE,
)
_ROUTINE = re.compile(r"\b(?:tests?|docs?|docstrings?|readme|changelog)\b|^make sure", re.I)
_TRIVIAL = re.compile(r"\b(?:typos?|spelling|docstrings?|a comment|whitespace)\b", re.IGNORECASE)
_REPAIR = re.compile(r"\b(?:fix|repair|bug|fail|pass|broken|wrong|crash|error|green)", re.I)


def is_question(goal: str) -> bool:
    """True only when nothing in it asks for a change: a change mistaken for one cannot be made."""
    sentences = _sentences(goal)
    if not sentences or _has_report_headings(sentences):
        return False
    last = sentences[-1]
    runs_on = last[0].islower() and not last.endswith("?")  # "...\nwhere x is the input."
    ends_by_asking = _asks(last) and not runs_on and len(sentences) <= MAX_QUESTION_SENTENCES
    # "How does it add and remove files?" orders nothing.
    told = [each for each in sentences if not (each.endswith("?") and _asks(each))]
    return (
        (_asks(sentences[0]) or ends_by_asking)
        and not any(map(_ORDER.match, _clauses(told)))
        and not any(map(_REQUEST.match, _clauses(sentences)))
    )


def only_asks(goal: str) -> bool:
    """A question with no room for doubt. "Which tests fail? Get them passing." leaves some."""
    last = _sentences(goal)[-1:]
    return is_question(goal) and _asks(last[0]) and not _WRITES_PROSE.match(last[0])


def instructions_in(goal: str) -> list[str]:
    """The clauses that order a change."""
    orders = filter(_ORDER.match, _clauses(_sentences(goal)))
    return [
        re.sub("^(?:and|then) ", "", each).rstrip(",;:.").replace(_GLUE, " ") for each in orders
    ]


def is_complex(goal: str) -> bool:
    """Whether it has enough separate parts to repay a turn spent on planning.

    A long bug report is one fix, and a change with its tests and docs is one change.
    """
    if _REPORT.search(goal):
        return False
    parts = [part for part in instructions_in(goal) if not part.split()[0].isupper()]  # SQL
    substantial = [part for part in parts if not _ROUTINE.search(part)]
    if _SWEEPING.search(goal):
        return len(parts) > 1
    return len(substantial) >= MIN_PARTS or (len(substantial) > 1 and len(parts) > MIN_PARTS)


def is_trivial(goal: str) -> bool:
    """Whether the cheap model will do."""
    return len(goal) < 200 and len(instructions_in(goal)) == 1 and bool(_TRIVIAL.search(goal))


def is_repair(goal: str) -> bool:
    """Whether tests that fail already may be the very thing that it is about."""
    return _REPAIR.search(goal) is not None


class StepIds:
    """Hands out step ids that no `${...}` in the user's words would refer to."""

    def __init__(self, *texts: str) -> None:
        self._taken = {name for text in texts for name in REFERENCE.findall(text)}
        self._counts: dict[str, int] = {}

    def reserve(self, *names: str) -> None:
        self._taken.update(names)

    def new(self, wanted: str) -> str:
        name = stem = re.sub(r"[^\w-]+", "-", wanted).strip("-")[-56:] or "step"
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}-{self._counts[stem]}"
        self._taken.add(name)
        return name


def _has_report_headings(sentences: list[str]) -> bool:
    """Those of an issue template read like questions. One at the very end may be the user's own."""
    last = len(sentences) - 1
    return any(
        _REPORT_HEADING.match(each) and (at < last or each.endswith(":"))
        for at, each in enumerate(sentences)
    )


def _asks(sentence: str) -> bool:
    if sentence.endswith("?"):
        return bool(_ASKING.match(sentence) or _YES_OR_NO.match(sentence))
    return bool(_ASKING.match(sentence)) and not _OPENS_WITH_CLAUSE.match(sentence)


def _sentences(goal: str) -> list[str]:
    lines = (" ".join(line.split()) for line in _CODE.sub(_inert, goal).splitlines())
    return [each for line in lines for each in _STOP.split(_BULLET.sub("", line)) if each]


def _clauses(sentences: list[str]) -> list[str]:
    return [clause for sentence in sentences for clause in _PAUSE.split(sentence)]


def _inert(code: re.Match[str]) -> str:
    """Words in code are not the user's own."""
    return "\n" if code[0].startswith("```") else code[0].replace(" ", _GLUE)
