"""The live view of a goal on a terminal: its plan, what each step is doing, and the time."""

import asyncio
import time

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.segment import SegmentLines
from rich.text import Text

from covey.cli.output import one_line
from covey.cli.progress import status_line
from covey.wording import brief_step
from covey_protocol import keys
from covey_protocol.events import Event
from covey_protocol.facts import Progress, Task
from covey_protocol.outcome import StepReport
from covey_protocol.report import outcome_of
from covey_protocol.state import GoalState

FRAME_SECONDS = 0.1
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
MOST_STEPS = 12
TAIL_CHARACTERS = 300
MARKS = {
    "pending": ("·", "dim"),
    "waiting": ("?", "yellow"),
    "succeeded": ("✓", "green"),
    "failed": ("✗", "red"),
    "cancelled": ("✗", "yellow"),
    "skipped": ("-", "dim"),
}
PHASES = {
    keys.PLAN: "Planning",
    keys.CHECK: "Checking",
    keys.SUMMARY: "Summing up",
    keys.MERGE: "Merging",
}


class Activity:
    """The latest thing that each step did, and what a model is saying now."""

    def __init__(self) -> None:
        self.of_step: dict[str, str] = {}
        self.speech = ""
        self._speaker: tuple[str, str] | None = None

    def update(self, event: Event) -> None:
        message, step = event.message, event.step or ""
        if isinstance(message, Progress) and message.kind != "status":
            if self._speaker != (step, message.kind):
                self._speaker, self.speech, self.of_step[step] = (step, message.kind), "", ""
            if message.kind == "text":
                self.speech += message.text
            else:
                self.of_step[step] = (self.of_step[step] + message.text)[-TAIL_CHARACTERS:]
        elif isinstance(message, Progress):
            self.of_step[step] = status_line(message)
        elif isinstance(message, Task) and not keys.is_root(message.key):
            self.of_step[step], self._speaker = event.text, None


class Tail:
    """The last lines of something that may be taller than the screen."""

    def __init__(self, content: RenderableType, height: int) -> None:
        self._content, self._height = content, max(1, height)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(self._content, options.update(height=None), pad=False)
        yield SegmentLines(lines[-self._height :], new_lines=True)


def render(state: GoalState, activity: Activity, height: int) -> RenderableType:
    outcome = outcome_of(state)
    spinner = SPINNER[int(time.time() / FRAME_SECONDS) % len(SPINNER)]
    own = [
        name for key in state.in_flight if (name := keys.place_of(key).step).startswith(keys.OWN)
    ]
    phase = PHASES.get(own[0].partition("-")[0], "Working") if own else "Working"
    done = sum(step.status == "succeeded" for step in outcome.steps)
    facts = [f"{(outcome.finished or time.time()) - outcome.started:.1f}s"]
    facts += [f"{done}/{len(outcome.steps)} steps"] if len(outcome.steps) > 1 else []
    facts += [f"{outcome.usage.turns} turns"] if outcome.usage.turns else []
    lines = [_line((f"{spinner} {phase} ", "bold cyan"), (" · ".join([*facts, outcome.id]), "dim"))]
    if own and own[0] in activity.of_step:
        lines.append(_line(("    " + one_line(activity.of_step[own[0]]), "dim")))
    for step in _worth_showing(outcome.steps):
        mark, style = MARKS.get(step.status, (spinner, "cyan"))
        title = one_line(step.title or brief_step(state, step))
        lines.append(_line((f"  {mark} ", style), (step.id, "bold"), (f"  {title}", "")))
        if step.status == "running" and activity.of_step.get(step.id):
            lines.append(_line(("      " + one_line(activity.of_step[step.id])[-160:], "dim")))
    if not activity.speech.strip():
        return Group(*lines)
    from covey.cli.markdown import markdown

    return Group(*lines, "", Tail(markdown(activity.speech), height - len(lines) - 3))


def _line(*parts: tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def _worth_showing(steps: list[StepReport]) -> list[StepReport]:
    urgency = {"waiting": 0, "failed": 1, "running": 2, "pending": 3}
    ranked = sorted(range(len(steps)), key=lambda n: urgency.get(steps[n].status, 4))
    return [steps[n] for n in sorted(ranked[:MOST_STEPS])]


class LiveView:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._activity = Activity()
        self._drawing: tuple[Live, asyncio.Task[None]] | None = None

    def update(self, state: GoalState, event: Event) -> None:
        self._state = state
        self._activity.update(event)
        if self._drawing is None and state.end is None:
            live = Live(console=self._console, auto_refresh=False, transient=True)
            self._drawing = live, asyncio.create_task(self._draw(live))

    def close(self) -> None:
        if self._drawing:
            (live, drawing), self._drawing = self._drawing, None
            drawing.cancel()
            live.stop()

    async def _draw(self, live: Live) -> None:
        while True:
            await asyncio.sleep(FRAME_SECONDS)
            live.start()
            live.update(render(self._state, self._activity, self._console.height), refresh=True)
