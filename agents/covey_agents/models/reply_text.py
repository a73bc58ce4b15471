"""Splits the text of a reply into thought, prose and calls, in one pass from left to right.

The order matters: a tag inside a call's arguments is data, and a call inside a thought is not made.
"""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from covey_agents.models.arguments import Malformed
from covey_agents.models.call_syntax import JSON_START, TAG, Written, read_json, read_tagged
from covey_agents.models.intent import Intent, intent_of

MAX_UNREADABLE = 100
"""Each try at reading JSON may scan the rest of the reply, so the failed ones are counted."""
UNCLEAR = "a call stood amid prose; send it alone, or in `backticks` if it was only an example"

_THOUGHT = r"think|thinking|thought|reasoning|seed:think"
_THOUGHT_START = rf"<(?:{_THOUGHT})>|\[THINK\]|\u25c1think\u25b7|<\|begin_of_thought\|>"
_THOUGHT_END = re.compile(rf"</(?:{_THOUGHT})>|\[/THINK\]|\u25c1/think\u25b7|<\|end_of_thought\|>")
_MARK = re.compile(
    rf"(?P<fence>^[ ]{{0,3}}(?P<bar>`{{3,}}|~{{3,}})(?P<language>[^`\n]*)\n)"
    rf"|(?P<quoted>^[ ]*>.*|(?P<ticks>`{{1,3}})[^`\n]++(?P=ticks))"
    rf"|(?P<think>^[ ]*(?:{_THOUGHT_START}))"
    rf"|(?P<aside><think>)"
    rf"|(?P<unthink></think(?:ing)?>|\[/THINK\])"
    rf"|(?P<tag>{TAG})|(?P<json>{JSON_START})",
    re.MULTILINE,
)
_MARK_CALL = re.compile(rf"(?P<tag>{TAG})|(?P<json>{JSON_START})")
_CALL = re.compile(rf"\s*(?:{_MARK_CALL.pattern})")
_CALL_LANGUAGES = ("", "json", "jsonc", "json5", "xml", "tool", "tool_call", "tool_code")


@dataclass
class Parts:
    text: str = ""
    """Without thoughts, and without the calls that are meant."""
    thought: str = ""
    calls: list[Written] = field(default_factory=list)
    problem: str | None = None


@dataclass
class _Found:
    source: str
    calls: list[Written]
    tagged: bool
    problem: str | None = None


def split_reply(text: str, tools: Container[str] | None) -> Parts:
    """Without `tools`, nothing in the text is a call."""
    scan = _Scan(text.lstrip("\ufeff"), tools or ())
    scan.run()
    thought = "\n".join(scan.thoughts).strip()
    if scan.unfinished:
        return Parts(thought=thought, problem="the reply ended in the middle of a thought")
    *leads, tail = scan.prose
    found = scan.found
    intent = Intent.SHOWN
    if tools is not None and found:
        intent = intent_of(leads, tail, all(each.tagged for each in found))
    if intent is Intent.SHOWN:
        whole = "".join(lead + each.source for lead, each in zip(leads, found, strict=True))
        return Parts((whole + tail).strip(), thought)
    prose = "\n".join(part.strip() for part in scan.prose if part.strip())
    if problem := next((each.problem for each in found if each.problem), None):
        return Parts(prose, thought, problem=problem)
    if intent is Intent.UNCLEAR:
        return Parts(prose, thought, problem=UNCLEAR)
    return Parts(prose, thought, [call for each in found for call in each.calls])


class _Scan:
    def __init__(self, text: str, tools: Container[str]) -> None:
        self.text, self.tools, self.at = text, tools, 0
        self.thoughts: list[str] = []
        self.found: list[_Found] = []
        self._prose: list[list[str]] = [[]]
        self._unreadable = 0
        self._thought_end = _THOUGHT_END.search(text)
        self.unfinished = False

    @property
    def prose(self) -> list[str]:
        """What stands before each call found, and after the last."""
        return ["".join(pieces) for pieces in self._prose]

    def run(self) -> None:
        while mark := _MARK.search(self.text, self.at):
            self._keep(mark.start())
            if mark["fence"]:
                self._fence(mark)
            elif mark["think"] or mark["aside"]:
                self._thought(mark)
            elif mark["unthink"] and not self.thoughts:
                # The template opened the thought, so all of this has been thinking.
                self.thoughts.append(self.text[: mark.start()])
                self.found, self._prose, self.at = [], [[]], mark.end()
            elif mark["tag"] or mark["json"]:
                self._call(mark)
            else:
                self._keep(mark.end())
        self._keep(len(self.text))

    def _keep(self, end: int) -> None:
        self._prose[-1].append(self.text[self.at : end])
        self.at = end

    def _add(self, end: int, calls: list[Written], tagged: bool, problem: str | None) -> None:
        self.found.append(_Found(self.text[self.at : end], calls, tagged, problem))
        self._prose.append([])
        self.at = end

    def _thought(self, mark: re.Match[str]) -> None:
        if self._thought_end and self._thought_end.start() < mark.end():
            self._thought_end = _THOUGHT_END.search(self.text, mark.end())
        end = self._thought_end
        if end and (mark["think"] or _MARK_CALL.search(self.text, mark.end(), end.start())):
            self.thoughts.append(self.text[mark.end() : end.start()])
            self.at = end.end()
        elif mark["think"] or (not end and _MARK_CALL.search(self.text, mark.end())):
            self.thoughts.append(self.text[mark.end() :])
            self.unfinished, self.at = True, len(self.text)
        else:  # prose that mentions the tags
            self._keep(end.end() if end else len(self.text))

    def _read(self, mark: re.Match[str]) -> tuple[list[Written], int, str | None]:
        if self._unreadable > MAX_UNREADABLE:
            return [], mark.end(), None
        start = mark.start("tag" if mark["tag"] else "json")
        try:
            calls, end = (read_tagged if mark["tag"] else read_json)(self.text, start, self.tools)
        except Malformed as error:
            self._unreadable += 1
            return [], mark.end(), str(error)
        self._unreadable += end == start + 1
        return calls, end, None

    def _call(self, mark: re.Match[str]) -> None:
        calls, end, problem = self._read(mark)
        before = self.text[max(0, mark.start() - 200) : mark.start()].rpartition("\n")[2]
        if problem and (not before.strip() or self.found):
            # Where a broken call ends is unknown: the rest is its own, unless it was a thought.
            closing = None if self.thoughts else _THOUGHT_END.search(self.text, end)
            self._add(closing.start() if closing else len(self.text), [], True, problem)
        elif calls and not (before.isspace() and len(before.expandtabs(4)) >= 4):
            self._add(end, calls, bool(mark["tag"]), None)
        else:
            self._keep(end)

    def _fence(self, opening: re.Match[str]) -> None:
        """A fenced block is calls if it holds nothing else, and otherwise prose."""
        calls: list[Written] = []
        at, problem = opening.end(), None
        if opening["language"].strip().lower() in _CALL_LANGUAGES:
            while not problem and (mark := _CALL.match(self.text, at)):
                more, end, problem = self._read(mark)
                if not more:
                    break
                calls, at = calls + more, end
        bar = re.escape(opening["bar"])
        if calls and (close := re.compile(rf"\s*(?:{bar}+|\Z)").match(self.text, at)):
            return self._add(close.end(), calls, False, None)
        close = re.compile(rf"^[ ]{{0,3}}{bar}+[ \r]*$", re.MULTILINE).search(self.text, at)
        end = close.end() if close else len(self.text)
        return self._add(end, [], False, problem) if problem else self._keep(end)
