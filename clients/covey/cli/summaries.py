"""Prints a list of goals, or the summary of one."""

import time
from pathlib import Path

from covey.cli.output import one_line, say, show, show_table
from covey.wording import spending
from covey_agents.workspace.wording import some
from covey_protocol import keys
from covey_protocol.outcome import GoalSummary, Outcome, StepReport
from covey_protocol.summary import CallRecord, Summary, Thought

ROWS, WIDTH = 40, 160


def show_goals(goals: list[GoalSummary]) -> None:
    if goals:
        show_table(["ID", "STARTED", "STATUS", "PATCH", "REPOSITORY", "GOAL"], [*map(_goal, goals)])
    else:
        say("No goals.")


def show_summary(outcome: Outcome, summary: Summary, in_full: bool) -> None:
    verified = ", verified" if outcome.verified else ""
    show(f"{outcome.id}  {outcome.status}{verified}  {duration(summary.seconds)}")
    show(outcome.goal if in_full else _cut(outcome.goal))
    for model, usage in summary.models.items():
        show(f"{one_line(model)}: {spending(usage)}")
    if len(summary.models) > 1:
        show(f"In all: {spending(summary.usage)}")

    _table(["STEP", "CAPABILITY", "STATUS", "TIME"], list(map(_step, outcome.steps)), in_full)
    happenings: list[Thought | CallRecord] = [*summary.thoughts, *summary.calls]
    happenings.sort(key=lambda each: each.at)
    _table(["AT", "STEP", "WHAT"], [_happening(each, in_full) for each in happenings], in_full)
    tools = [
        [name, str(each.calls), str(each.errors)]
        + [duration(span) for span in (each.median_seconds, each.max_seconds, each.total_seconds)]
        for name, each in summary.tools.items()
    ]
    _table(["TOOL", "CALLS", "ERRORS", "MEDIAN", "MAX", "TOTAL"], tools, in_full)
    show()
    for title, paths in (("Read", summary.files_read), ("Wrote", summary.files_written)):
        if paths:
            show(f"{title}: {one_line(some(paths, len(paths) if in_full else ROWS))}")
    if summary.files_read or summary.files_written:
        show()


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _table(header: list[str], rows: list[list[str]], in_full: bool) -> None:
    if not rows:
        return
    show()
    show_table(header, rows if in_full else rows[-ROWS:])
    if not in_full and len(rows) > ROWS:
        show(f"(the last {ROWS} of {len(rows):,}; --all shows every one)")


def _goal(goal: GoalSummary) -> list[str]:
    return [
        goal.id,
        time.strftime("%b %d %H:%M", time.localtime(goal.started)),
        goal.status,
        "" if not goal.changed else "verified" if goal.verified else "yes",
        Path(goal.root).name if goal.root else "",
        one_line(goal.goal)[:60],
    ]


def _step(step: StepReport) -> list[str]:
    name = f"{step.id} (plan {step.revision + 1})" if step.revision else step.id
    took = duration(max(0, step.finished - step.started)) if step.started and step.finished else ""
    return [name, step.capability, step.status, took]


def _happening(each: Thought | CallRecord, in_full: bool) -> list[str]:
    if isinstance(each, Thought):
        text = f"thought: {each.text}"
    elif each.error:
        text = f"{each.brief} -> {each.error.code}: {each.error.message}"
    else:
        text = f"{each.brief} -> exit {each.exit_code}" if each.exit_code else each.brief
    return [f"{each.at:.1f}", each.step.lstrip(keys.OWN), text if in_full else _cut(text)]


def _cut(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= WIDTH else f"{line[: WIDTH - 1]}…"
