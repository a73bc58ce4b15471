"""Notices a step that is getting nowhere."""

import re
from collections import deque

from covey_agents.models.conversation import Turn
from covey_agents.reasoning.step import Acted
from covey_protocol.errors import Code, Failure

REMEMBERED_TURNS = 16
STOP_AT_REPEAT = 3
MAX_UNUSABLE_REPLIES = 4
MAX_FAILED_TURNS = 12
# A model without tool calling of its own is often too weak to find its way back, so it is stopped
# after scattered mistakes too.
MAX_STUMBLES, STUMBLE_TURNS = 5, 8

_VOLATILE = re.compile(r"0x[0-9a-f]+|\d+[.:]\d+|\d+ ?ms\b|\bid=\d+")


class Headway:
    """Each method takes the latest turn, and says why to stop if it is time to."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=REMEMBERED_TURNS)
        self._stumbles: deque[bool] = deque(maxlen=STUMBLE_TURNS)
        self._unusable = self._failed = 0
        self.repeating = False

    def unusable(self, turn: Turn) -> Failure | None:
        self._unusable += 1
        if self._unusable >= MAX_UNUSABLE_REPLIES:
            message = f"{self._unusable} replies in a row were unusable, the last because"
            return Failure(Code.PARSE_ERROR, f"{message} {turn.problem}")
        return self._flailing(turn, stumbled=True)

    def acted(self, acted: Acted, tree: str | None) -> Failure | None:
        """A turn repeats another if it leaves the same tree and learns the same things."""
        turn, results, errors = acted.exchange.turn, acted.exchange.results, acted.errors
        asked = [(call.name, sorted(call.arguments.items())) for call in turn.calls]
        fingerprint = hash((repr(asked), _VOLATILE.sub("", "".join(results)), tree))
        repeats = self._recent.count(fingerprint)
        stuck = self.repeating and repeats >= STOP_AT_REPEAT
        self._recent.append(fingerprint)
        self.repeating, self._unusable = repeats > 0, 0
        self._failed = self._failed + 1 if acted.all_failed else 0
        exhausted = self._failed >= MAX_FAILED_TURNS

        if self._failed and errors[-1].code == Code.DENIED and (stuck or exhausted):
            return Failure(Code.DENIED, f"it kept trying what is forbidden: {errors[-1].message}")
        if stuck:
            names = ", ".join(dict.fromkeys(call.name for call in turn.calls))
            return Failure(Code.NO_PROGRESS, f"it kept repeating {names} to no effect")
        if exhausted:
            message = f"every call of {self._failed} turns failed, the last with"
            return Failure(Code.TOOL_ERROR, f"{message}: {errors[-1].message}")
        return self._flailing(turn, stumbled=bool(errors) or self.repeating)

    def _flailing(self, turn: Turn, stumbled: bool) -> Failure | None:
        self._stumbles.append(stumbled and turn.enveloped)
        if sum(self._stumbles) < MAX_STUMBLES:
            return None
        return Failure(
            Code.NO_PROGRESS,
            f"{MAX_STUMBLES} of its last {len(self._stumbles)} turns failed or repeated others; "
            "this model may be too weak for the task",
        )
