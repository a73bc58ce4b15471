"""A fact or a piece of progress, with the line that tells a person about it."""

from msgspec import Struct

from covey_protocol import keys
from covey_protocol.facts import (
    Decision,
    End,
    Fact,
    Goal,
    Halt,
    Note,
    Planned,
    Progress,
    Question,
    Result,
    Task,
)
from covey_protocol.references import as_text

MAIN_ARGUMENTS = ("command", "path", "query", "question", "pattern", "symbol", "old", "task")
BRIEF_CHARACTERS = 100


class Event(Struct, frozen=True):
    kind: str
    """The message's type: goal, plan, task, result, note, question, progress, end..."""
    step: str | None
    text: str
    message: Fact | Progress


def event_of(message: Fact | Progress) -> Event:
    key = getattr(message, "key", None)
    kind = str(message.__struct_config__.tag)
    return Event(kind, keys.place_of(key).step if key else None, _text(message), message)


def brief_call(capability: str, args: dict[str, object]) -> str:
    if capability == "plan" and isinstance(steps := args.get("steps"), list):
        return f"a plan of {_count(len(steps))}"
    values = [args[name] for name in MAIN_ARGUMENTS if name in args] or list(args.values())
    shown = " ".join(as_text(values[0])[: BRIEF_CHARACTERS * 2].split()) if values else ""
    if len(shown) > BRIEF_CHARACTERS:
        shown = shown[: BRIEF_CHARACTERS - 1] + "…"
    return f"{capability} {shown}".rstrip()


def _text(message: Fact | Progress) -> str:
    match message:
        case Goal():
            return message.scope.goal_text
        case Planned():
            return message.error.message if message.error else _count(len(message.plan.steps))
        case Task():
            return brief_call(message.capability, message.args)
        case Result() | Halt():
            return message.error.message if message.error else "done"
        case Question():
            return message.reason
        case Decision():
            return "approved" if message.granted else f"denied {message.reason}".rstrip()
        case End():
            return message.outcome.status
        case Progress():
            return message.text
    return message.kind if isinstance(message, Note) else message.name


def _count(steps: int) -> str:
    return "1 step" if steps == 1 else f"{steps} steps"
