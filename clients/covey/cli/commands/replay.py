"""Play a goal's log back, turn by turn. Nothing runs, and no model is called."""

import asyncio
import textwrap
from pathlib import Path

import click

from covey.cli.connection import open_goal
from covey.cli.output import one_line, show, show_json
from covey.cli.subcommand import subcommand
from covey.history import read_json_lines
from covey_protocol import keys
from covey_protocol.errors import Code, CoveyError
from covey_protocol.events import Event, event_of
from covey_protocol.facts import End, Entry, Fact, Note, Planned, Result, Task, Value
from covey_protocol.references import as_text
from covey_protocol.typed import did_you_mean

LINES, WIDTH = 8, 200
MAX_PAUSE_SECONDS = 5


@subcommand
@click.argument("source", metavar="ID|FILE")
@click.option("--step", metavar="ID", help="Only what happened in this step.")
@click.option("--all", "in_full", is_flag=True, help="Cut nothing from arguments and results.")
@click.option(
    "--speed",
    type=click.FloatRange(0, min_open=True),
    help="Keep the pauses, this many times as fast.",
)
async def command(
    as_json: bool, source: str, step: str | None, in_full: bool, speed: float | None
) -> None:
    facts = [entry.fact for entry in await _log(source)]
    events = _within(step, [event_of(fact) for fact in facts if _is_news(fact)])
    if as_json:
        return show_json(events)
    names = {fact.key: fact.capability for fact in facts if isinstance(fact, Task)}
    previous = start = facts[0].at
    for event in events:
        at = event.message.at
        if speed:
            await asyncio.sleep(min(max(0, at - previous) / speed, MAX_PAUSE_SECONDS))
        previous = at
        heading, body = _told(event, names, in_full)
        show(f"[{at - start:6.1f}s] {one_line(heading)}")
        if body.strip():
            show(textwrap.indent(body.rstrip() if in_full else _shortened(body), " " * 10 + "| "))


async def _log(source: str) -> list[Entry]:
    if Path(source).suffix or "/" in source or Path(source).is_file():
        if not Path(source).is_file():
            raise CoveyError(Code.INVALID_INPUT, f"no such file: {source}")
        return read_json_lines(Path(source))
    async with open_goal(source) as goal:
        return await goal.log()


def _is_news(fact: Fact) -> bool:
    return fact.kind == "turn" if isinstance(fact, Note) else not isinstance(fact, Value)


def _within(step: str | None, events: list[Event]) -> list[Event]:
    steps = {event.step.lstrip(keys.OWN) for event in events if event.step}
    if step is not None and step not in steps:
        raise CoveyError(Code.INVALID_INPUT, f"no step '{step}' ran{did_you_mean(step, steps)}")
    return [event for event in events if step in (None, (event.step or "").lstrip(keys.OWN))]


def _told(event: Event, names: dict[str, str], in_full: bool) -> tuple[str, str]:
    """A heading, and the text under it."""
    message, where = event.message, (event.step or event.kind).lstrip(keys.OWN)
    match message:
        case Note(value=dict(turn)):
            said = (turn.get("thought"), turn.get("text"), turn.get("problem"))
            return f"{where}: {turn.get('model', 'a model')} replied", "\n".join(
                map(str, filter(None, said))
            )
        case Task():
            return f"{where}: {event.text}", as_text(message.args) if in_full else ""
        case Result():
            heading = f"{where}: {names.get(message.key, 'the call')} -> {event.text}"
            return heading, "" if event.step == keys.PLAN else _output(message.output)
        case Planned():
            lines = (f"{step.id}: {step.capability}" for step in message.plan.steps)
            return f"plan {message.revision + 1}: {event.text}", "\n".join(lines)
        case End():
            error = message.outcome.error
            return event.text, error.message if error else message.outcome.answer
    return f"{where}: {event.text}", ""


def _output(output: object) -> str:
    if not isinstance(output, dict):
        return "" if output is None else as_text(output)
    fields = ((name, value) for name, value in output.items() if value not in ("", [], None))
    return "\n".join(f"{name}: {as_text(value).rstrip()}" for name, value in fields)


def _shortened(text: str) -> str:
    lines = text.rstrip().splitlines()
    kept = [line if len(line) <= WIDTH else f"{line[:WIDTH]}…" for line in lines[:LINES]]
    return "\n".join(kept + [f"({len(lines) - LINES:,} more lines)"] * (len(lines) > LINES))
