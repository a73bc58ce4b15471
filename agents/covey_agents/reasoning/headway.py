"""Notices a step that is getting nowhere."""

import re
from collections import deque

from covey_agents.models.conversation import Call
from covey_protocol.errors import Code, Failure

REMEMBERED_TURNS = 16
WARN_AT_REPEAT, STOP_AT_REPEAT = 1, 3
MAX_UNUSABLE_REPLIES = 4
MAX_FAILED_TURNS = 8

_VOLATILE = re.compile(r"0x[0-9a-f]+|\d+[.:]\d+|\d+ ?ms\b|\bid=\d+")


class Headway:
    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=REMEMBERED_TURNS)
        self._repeats = self._unusable = self._failed = 0
        self.failure: Failure | None = None
        """Set when it is time to stop."""

    @property
    def repeating(self) -> bool:
        return self._repeats >= WARN_AT_REPEAT

    def unusable(self, problem: str) -> None:
        self._unusable += 1
        if self._unusable >= MAX_UNUSABLE_REPLIES:
            message = f"{self._unusable} replies in a row were unusable; the last because {problem}"
            self.failure = Failure(Code.PARSE_ERROR, message)

    def acted(
        self, calls: list[Call], results: list[str], errors: list[Failure], tree: str | None
    ) -> None:
        """A turn repeats another if it leaves the same tree and learns the same things."""
        asked = [(call.name, sorted(call.arguments.items())) for call in calls]
        turn = hash((repr(asked), _VOLATILE.sub("", "".join(results)), tree))
        was_repeating, self._repeats = self.repeating, self._recent.count(turn)
        self._recent.append(turn)
        self._unusable = 0
        self._failed = self._failed + 1 if len(errors) == len(calls) else 0

        stuck = was_repeating and self._repeats >= STOP_AT_REPEAT
        if self._failed and errors[-1].code == Code.DENIED and (stuck or self._exhausted):
            self.failure = Failure(
                Code.DENIED, f"it kept trying what is not allowed: {errors[-1].message}"
            )
        elif stuck:
            names = ", ".join(dict.fromkeys(call.name for call in calls))
            self.failure = Failure(Code.NO_PROGRESS, f"it kept repeating {names} to no effect")
        elif self._exhausted:
            message = f"every call of {self._failed} turns failed, the last with: "
            self.failure = Failure(Code.TOOL_ERROR, message + errors[-1].message)

    @property
    def _exhausted(self) -> bool:
        return self._failed >= MAX_FAILED_TURNS
