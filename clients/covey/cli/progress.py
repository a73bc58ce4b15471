"""Shows a goal as it runs, on stderr: a live view on a terminal, and otherwise a line an event."""

import os
import sys
import time
from typing import Protocol

from covey.cli.output import one_line, say
from covey.sayings import status_line
from covey_protocol import keys
from covey_protocol.events import Event
from covey_protocol.facts import Planned, Progress, Question, Result, Task
from covey_protocol.report import approval_of
from covey_protocol.state import GoalState

STATUS_SECONDS = 2.0
LISTED_STEPS = 20


class View(Protocol):
    def update(self, state: GoalState, event: Event) -> None: ...

    def close(self) -> None:
        """Clears the screen for other output. A later update brings the view back."""


def view_for_stderr() -> View:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return LineView()
    from covey.cli.live import LiveView

    return LiveView()


class LineView:
    def __init__(self) -> None:
        self._throttle = Throttle()

    def update(self, state: GoalState, event: Event) -> None:
        if line := self._line(state, event):
            elapsed = max(0.0, (event.message.at or time.time()) - state.goal.at)
            say(f"[{elapsed:5.1f}s] {one_line(line)}")

    def close(self) -> None:
        pass

    def _line(self, state: GoalState, event: Event) -> str:
        message, step = event.message, (event.step or "").lstrip(keys.OWN)
        if isinstance(message, Planned) and not message.error:
            names = ", ".join(step.id for step in message.plan.steps[:LISTED_STEPS])
            return f"plan of {event.text}: {names}"
        if isinstance(message, Task) and event.step != keys.PLAN:
            return f"{step}: {event.text}" if keys.is_root(message.key) or message.by_model else ""
        if isinstance(message, Result) and keys.is_root(message.key) and event.step != keys.PLAN:
            return f"{step}: {event.text}"
        if isinstance(message, Question):
            answer = f"covey approve {state.goal.id} {approval_of(message).id}"
            return f"{step}: {event.text}; answer with `{answer}`"
        if isinstance(message, Progress) and message.kind == "status":
            return f"{step}: {status_line(message)}" if self._throttle.is_due() else ""
        return ""


class Throttle:
    """Keeps status lines from flooding a log."""

    def __init__(self) -> None:
        self._last = float("-inf")

    def is_due(self) -> bool:
        if due := time.monotonic() - self._last > STATUS_SECONDS:
            self._last = time.monotonic()
        return due
