"""Notices an answer that stands in for work which was not done.

Any answer ends a step, unless its words or a failed edit show such a fault. From then on the
burden is the model's: it changes a file, or says outright that no change is needed.
"""

import re
from dataclasses import dataclass

from covey_agents.models.conversation import Prompt
from covey_agents.models.intent import promises_in
from covey_agents.reasoning import prompts
from covey_agents.reasoning.step import Step

_DONE = """(?:fixed|changed|updated|edited|modified|added|removed|deleted|replaced|renamed
    |implemented|corrected|refactored|created|applied|patched|rewritten|rewrote)"""
_CLAIMS = re.compile(
    rf"""\bI(?:\ have|'ve)?\ (?:now\ |also\ |successfully\ )?(?:{_DONE}|made\ the)\b(?!\ no)
    |\b(?:ha(?:s|ve)\ (?:now\ )?been|(?:is|are)\ now)\ (?:successfully\ )?{_DONE}\b
    |\b(?:fix|change|implementation)\ is\ (?:now\ )?(?:complete|done)\b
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
_HANDS_BACK = re.compile(
    r"""(?:^|[.!]\ )(?:to\ fix\ [\w ]+,\ |you\ (?:should|need\ to)\ )?
        (?:change|replace)\ .{1,200}\ (?:to|with)\b
    |\bhere(?:'s|\ is)\ the\ (?:fix|corrected|updated|modified|patch)
    |\b(?:like|want)\ me\ to\ (?:make|apply|fix|implement|proceed)\b
    |\b(?:please|could\ you|can\ you)\ (?:share|provide|paste)\b""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_PATCH = re.compile(r"^(?:<{7} SEARCH|\*{3} Begin Patch|@@ -\d)", re.MULTILINE)
_FENCED = re.compile(r"^[ \t]*```(\w*)[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_NOT_SOURCE = ("json", "xml", "text", "txt", "plaintext", "console")
_A_CALL = re.compile(r'"arguments"|<tool_call>|<function=')
# What may stand before a tool's name, in the forms of call that models make up or servers let by.
_CALL_OPENING = r"""\A[\[<{"\s]*(?:\w+":\s*")?|\A<[|\uff5c].{0,200}?\b|^Action:\s*"""
_ANNOUNCED = "it says what it will do, but calls no tool"
_MISWRITTEN = "it writes calls in a form that cannot be read"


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
        if _is_a_call(answer, prompt):
            return Shortfall(prompts.NOT_CALLED, _MISWRITTEN)
        if not (prompt.wants_change and step.did_nothing):
            return Shortfall(prompts.NOT_CALLED, _ANNOUNCED) if promises_in(prose)[-1] else None
        # "I fixed it, and no other change is needed" is still a claim.
        if (stated := _NONE_NEEDED.search(prose)) and not _excuse(prose[: stated.start()]):
            return None
        missed = "its edits failed" if step.edit_missed else None
        fault = _excuse(prose) or _mere_words(answer, prose, prompt) or missed
        self._earlier = fault or self._earlier
        return Shortfall(prompts.NOTHING_CHANGED, self._earlier) if self._earlier else None


def _is_a_call(answer: str, prompt: Prompt) -> bool:
    """It opens with a tool's name and closes as markup does, or makes up the tool's result."""
    names = "|".join(re.escape(tool.name) for tool in prompt.tools)
    opens = re.search(rf"(?:{_CALL_OPENING})(?:{names})\s*[(<>{{\":\n]", answer, re.MULTILINE)
    return bool(opens) and (answer.endswith(tuple(")]}>")) or "<tool_response>" in answer)


def _excuse(prose: str) -> str | None:
    if _DECLINES.search(prose):
        return "it says that it cannot make the change"
    return "it claims a change that it did not make" if _CLAIMS.search(prose) else None


def _mere_words(answer: str, prose: str, prompt: Prompt) -> str | None:
    if _PATCH.search(prose) or _writes_code(answer, prompt):
        return "it writes code in its answer, but changes no file"
    if _HANDS_BACK.search(prose):
        return "it leaves the change to you"
    return _ANNOUNCED if any(promises_in(prose)) else None


def _writes_code(answer: str, prompt: Prompt) -> bool:
    """Code that it was shown is only a quotation, and so is a call."""
    seen = "\n".join([prompt.opening, *(r for each in prompt.exchanges for r in each.results)])
    return any(
        line.strip() not in seen
        for language, code in _FENCED.findall(answer)
        if language.lower() not in _NOT_SOURCE and not _A_CALL.search(code)
        for line in code.splitlines()
    )
