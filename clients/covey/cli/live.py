"""The live view of a goal on a terminal: its plan, what each step is doing, and the time."""

import asyncio
import time

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from covey.cli.output import one_line
from covey.sayings import Sayings, node_id
from covey.wording import step_title
from covey_agents.workspace.wording import counted
from covey_protocol import keys
from covey_protocol.events import Event
from covey_protocol.facts import Progress, Task
from covey_protocol.outcome import Outcome, StepReport
from covey_protocol.report import outcome_of
from covey_protocol.state import GoalState

FRAME_SECONDS = 0.1
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
MOST_STEPS = 12
INDENT = " " * 6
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


class Picture:
    """What the events so far amount to."""

    def __init__(self) -> None:
        self._sayings = Sayings()
        self._calls: dict[str, str] = {}
        self._speaker = ""

    def update(self, event: Event) -> None:
        self._sayings.hear(message := event.message)
        if isinstance(message, Progress) and message.kind == "text":
            self._speaker = node_id(message.key)
        elif isinstance(message, Task) and not keys.is_root(message.key):
            self._calls[node_id(message.key)] = event.text

    def render(self, state: GoalState, width: int, height: int) -> RenderableType:
        outcome, busy = outcome_of(state), list(dict.fromkeys(map(node_id, state.in_flight)))
        spinner = SPINNER[int(time.time() / FRAME_SECONDS) % len(SPINNER)]
        # Steps that speak at once get a line each. One that is alone gets the rest of the screen.
        speech = self._sayings.get(self._speaker) if len(busy) <= 1 else None
        speech = speech if speech and speech.kind == "text" else None

        def detail(node: str) -> list[Text]:
            saying = self._sayings.get(node)
            if saying and not saying.is_over:
                text = "" if saying is speech else one_line(saying.text[-4 * width :])
                text = text if saying.kind == "status" else text[-max(1, width - len(INDENT)) :]
            else:
                text = one_line(self._calls.get(node, ""))
            return [_line((INDENT + text, "dim"))] if text else []

        stage = next((node for node in busy if node.partition(":")[2].startswith(keys.OWN)), "")
        phase = PHASES.get(stage.partition(":")[2].partition("-")[0], "Working")
        lines = [_line((f"{spinner} {phase} ", "bold cyan"), (_figures(outcome), "dim"))]
        lines += detail(stage)
        for step in _worth_showing(outcome.steps):
            mark, style = MARKS.get(step.status, (spinner, "cyan"))
            title = one_line(step_title(state, step))
            lines.append(_line((f"  {mark} ", style), (step.id, "bold"), (f"  {title}", "")))
            lines += detail(f"{step.revision}:{step.id}") if step.status == "running" else []
        if speech is None or not speech.text.strip():
            return Group(*lines)
        from covey.cli.prose import Tail

        return Group(*lines, "", Tail(speech.text, height - len(lines) - 3))


def _figures(outcome: Outcome) -> str:
    done = sum(step.status == "succeeded" for step in outcome.steps)
    figures = [f"{(outcome.finished or time.time()) - outcome.started:.1f}s"]
    figures += [f"{done}/{len(outcome.steps)} steps"] if len(outcome.steps) > 1 else []
    figures += [counted(outcome.usage.turns, "turn")] if outcome.usage.turns else []
    return " · ".join([*figures, outcome.id])


def _line(*parts: tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def _worth_showing(steps: list[StepReport]) -> list[StepReport]:
    urgency = {"waiting": 0, "failed": 1, "running": 2, "pending": 3}
    ranked = sorted(range(len(steps)), key=lambda n: urgency.get(steps[n].status, 4))
    return [steps[n] for n in sorted(ranked[:MOST_STEPS])]


class LiveView:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._picture = Picture()
        self._drawing: tuple[Live, asyncio.Task[None]] | None = None

    def update(self, state: GoalState, event: Event) -> None:
        self._state = state
        self._picture.update(event)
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
            live.update(self._picture.render(self._state, *self._console.size), refresh=True)
