"""Notices an answer that stands in for work which was not done.

Any answer ends a step, unless its words or a failed edit show such a fault. From then on the
burden is the model's: it changes a file, or says outright that no change is needed.
"""

import re
from dataclasses import dataclass

from covey_agents.models.conversation import Prompt
from covey_agents.models.intent import ends_by_announcing
from covey_agents.reasoning import prompts
from covey_agents.reasoning.step import Step

_DONE = """(?:fixed|changed|updated|edited|modified|added|removed|deleted|replaced|renamed
    |implemented|corrected|refactored|created|applied|patched|rewritten|rewrote)"""
_CLAIMS = re.compile(
    rf"""\bI(?:\ have|'ve)?\ (?:now\ |also\ |successfully\ )?(?:{_DONE}|made\ the)\b(?!\ no)
    |\b(?:ha(?:s|ve)\ (?:now\ )?been|(?:is|are)\ now)\ (?:successfully\ )?{_DONE}\b
    |\A\W*(?:successfully\ )?{_DONE}\ """,
    re.IGNORECASE | re.VERBOSE,
)
_DECLINES = re.compile(
    r"""\bI(?:\ can\ ?not|\ can't|\ could\ not|\ couldn't|\ won't|\ will\ not
        |(?:'m|\ am|\ was)\ (?:unable|not\ able)\ to|\ wasn't\ able\ to)
    \ (?:directly\ )?(?:help|assist|comply|fulfill?|complete|do\ (?:it|that|this)|make|apply|edit
        |modify|change|fix|implement)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_NONE_NEEDED = re.compile(
    r"""\bno\ (?:\w+\ )?(?:changes?|edits?|fix|modifications?)\ (?:(?:is|are|was|were)\ )?
        (?:needed|required|necessary)
    |\bnone\ is\ needed|\bneeds\ no\ (?:change|fix)|\bnothing\ (?:needs\ )?to\ (?:change|fix|do)
    |\b(?:right|correct|fine)\ as\ (?:it\ )?is""",
    re.IGNORECASE | re.VERBOSE,
)
_FENCED = re.compile(r"^[ \t]*```([\w+#-]*)[^\n]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)
_NOT_SOURCE = ("json", "xml", "text", "txt", "plaintext", "console", "sh", "bash", "shell")
_A_CALL = re.compile(r'"arguments"|<tool_call>|<function=')
_ANNOUNCED = "it says what it will do, but calls no tool"


@dataclass(frozen=True)
class Shortfall:
    reminder: str
    """For the model."""
    fault: str
    """For the user, if the reminder does not help."""


class Shortfalls:
    def __init__(self, step: Step) -> None:
        self._step = step
        self._earlier: str | None = None

    def of(self, answer: str) -> Shortfall | None:
        step, prompt = self._step, self._step.transcript.prompt
        answer = answer.replace("\u2019", "'")
        prose = _FENCED.sub("", answer)
        if not (prompt.wants_change and step.did_nothing):
            announces = ends_by_announcing(prose)
            return Shortfall(prompts.NOT_CALLED, _ANNOUNCED) if announces else None
        # "I fixed it, and no other change is needed" is still a claim.
        if (stated := _NONE_NEEDED.search(prose)) and not _excuse(prose[: stated.start()]):
            return None
        missed = "its edits failed, and no file changed" if step.edit_missed else None
        fault = _excuse(prose) or _mere_words(answer, prose, prompt) or missed
        self._earlier = fault or self._earlier
        return Shortfall(prompts.NOTHING_CHANGED, self._earlier) if self._earlier else None


def _excuse(prose: str) -> str | None:
    if _DECLINES.search(prose):
        return "it says that it cannot make the change"
    return "it claims a change that it did not make" if _CLAIMS.search(prose) else None


def _mere_words(answer: str, prose: str, prompt: Prompt) -> str | None:
    if _writes_code(answer, prompt):
        return "it writes code in its answer, but changes no file"
    return _ANNOUNCED if ends_by_announcing(prose) else None


def _writes_code(answer: str, prompt: Prompt) -> bool:
    """Code that it was shown is only a quotation, and so is a call, a command or its output."""
    seen = "\n".join([prompt.opening, *(r for each in prompt.exchanges for r in each.results)])
    return any(
        line.strip() not in seen
        for language, code in _FENCED.findall(answer)
        if language.lower() not in _NOT_SOURCE and not _A_CALL.search(code)
        for line in code.splitlines()
    )
