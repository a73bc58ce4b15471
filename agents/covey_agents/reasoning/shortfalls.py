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
    rf"""\bI(?:\ have|'ve)?\ (?:now\ |also\ |successfully\ )?
        (?:{_DONE}|made\ the\ (?:\w+\ )?(?:changes?|edits?|fix|updates?|modifications?))\b(?!\ no)
    |\b(?:ha(?:s|ve)\ (?:now\ )?been|(?:is|are)\ now)\ (?:successfully\ )?{_DONE}\b
    |\b(?:fix|change|implementation)\ is\ (?:now\ )?(?:complete|done)\b
    |\A\W*(?:successfully\ )?{_DONE}\ """,
    re.IGNORECASE | re.VERBOSE,
)
_DENIES = re.compile(r"\b(?:no(?: \w+){1,3}|nothing) ha(?:s|ve) been", re.IGNORECASE)
_DECLINES = re.compile(
    r"""\bI(?:\ can\ ?not|\ can't|\ could\ not|\ couldn't|\ won't|\ will\ not
        |(?:'m|\ am|\ was)\ (?:unable|not\ able)\ to|\ wasn't\ able\ to)
    \ (?:directly\ )?(?:help|assist|comply|fulfill?|complete|do\ (?:it|that|this)|make|apply|edit
        |modify|change|fix|implement)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_NONE_NEEDED = re.compile(
    r"""\bno\ (?:\w+\ )?(?:changes?|edits?|fix|modifications?)\ (?:to\ (?:\S+\ ){1,3})?
        (?:(?:is|are|was|were)\ )?(?:needed|required|necessary)
    |(?:\b(?:need|require)s\ no|(?:\bnot|n't)\ (?:need|require)\ (?:a|any))\ (?:change|fix)
    |\bnone\ is\ needed|\bnothing\ (?:needs\ )?to\ (?:change|fix|do)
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
# Before a quotation, this promises nothing more.
_SHOWS = re.compile(r"\blet(?:'s| me) (?:take a )?(?:look|see)\b(?=.{0,200}\s*```)", re.IGNORECASE)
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
        blocks = _own_blocks(answer, prompt)
        prose = _FENCED.sub("", answer if blocks else _SHOWS.sub("", answer))
        if _is_a_call(answer, prompt):
            return Shortfall(prompts.NOT_CALLED, _MISWRITTEN)
        if not (prompt.wants_change and step.did_nothing):
            return Shortfall(prompts.NOT_CALLED, _ANNOUNCED) if promises_in(prose)[-1] else None
        # "I fixed it, and no other change is needed" is still a claim.
        if (stated := _NONE_NEEDED.search(prose)) and not _excuse(prose[: stated.start()]):
            return None
        missed = "its edits failed" if step.edit_missed else None
        fault = _excuse(prose) or _mere_words(prose, blocks) or missed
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
    claims = _CLAIMS.search(_DENIES.sub("", prose))
    return "it claims a change that it did not make" if claims else None


def _mere_words(prose: str, blocks: list[tuple[str, str]]) -> str | None:
    if _PATCH.search(prose) or any(
        language.lower() not in _NOT_SOURCE and not _A_CALL.search(code)
        for language, code in blocks
    ):
        return "it writes code in its answer, but changes no file"
    if _HANDS_BACK.search(prose):
        return "it leaves the change to you"
    return _ANNOUNCED if any(promises_in(prose)) else None


def _own_blocks(answer: str, prompt: Prompt) -> list[tuple[str, str]]:
    """Each fenced block with its language, unless it only quotes what the model was shown."""
    seen = "\n".join([prompt.opening, *(r for each in prompt.exchanges for r in each.results)])
    return [
        (language, code)
        for language, code in _FENCED.findall(answer)
        if any(line.strip() not in seen for line in code.splitlines())
    ]
