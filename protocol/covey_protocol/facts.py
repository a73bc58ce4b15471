"""The write-once messages of a goal's log, and the few that only pass by."""

from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from covey_protocol.capability import Route
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.outcome import Outcome
from covey_protocol.plan import Plan
from covey_protocol.scope import Scope

VERSION = 1


class Message(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    v: int = 0
    """The protocol's version, set when the message is sent."""
    at: float = 0
    """Seconds since the epoch, by the sender's clock."""


class Result(Message, tag="result", kw_only=True):
    key: str
    output: Any = None
    tree: str | None = None
    """The tree that the call left, if it differs from the one that it was given."""
    error: Failure | None = None
    agent: str | None = None
    started: float | None = None


class Finished(Struct, frozen=True):
    """A step that an earlier run completed."""

    before: str | None
    result: Result


class Goal(Message, tag="goal", kw_only=True):
    id: str
    run: int = 0
    """Each retry is a new run."""
    kind: Literal["ask", "change"] = "change"
    scope: Scope = field(default_factory=Scope)
    base: str | None = None
    """The snapshot of the user's files, which the patch is measured from."""
    tree: str | None = None
    """The tree that work starts on: `base`, plus any unapplied work that this goal continues."""
    plan: Plan | None = None
    """Absent if the planner is to make one."""
    own_plan: bool = False
    """The user wrote the plan, so it is run as it is: never judged by a model or replaced."""
    single_step: bool = False
    attempts: int = 1
    priority: int = 0
    finished: dict[str, Finished] = {}


class Planned(Message, tag="plan", kw_only=True):
    """A plan as it was accepted, with what the registry said at that moment."""

    run: int
    revision: int
    plan: Plan
    tree: str | None = None
    routes: dict[str, Route] = {}
    error: Failure | None = None


class Task(Message, tag="task", kw_only=True):
    """One call of a capability."""

    goal: str | None = None
    """Absent in a standalone call, which is not logged."""
    key: str
    capability: str
    args: dict[str, Any] = {}
    route: Route
    scope: Scope = field(default_factory=Scope)
    tree: str | None = None
    timeout: float | None = None
    agent: str | None = None
    labels: dict[str, str] = {}
    pinned: bool = False
    """Handed to one agent, since the role's queue could give it to one that cannot run it."""
    caller: str = ""
    """The role that logged a pinned task, so that its agent can find it in the log."""
    resent: bool = False
    """This copy of a pinned task follows one whose agent fell silent."""
    refused: bool = False
    """Logged for the record only: the policy or the user said no."""
    by_model: bool = False
    cleanup: bool = False
    """Runs although the goal was halted."""


class Note(Message, tag="note", kw_only=True):
    """A value that a handler must see again when it is replayed, such as a model's turn."""

    key: str
    kind: str
    value: Any = None


class Value(Message, tag="value", kw_only=True):
    """One version of a value that a goal's agents share."""

    name: str
    version: int
    operation: str
    value: Any = None


class Question(Message, tag="question", kw_only=True):
    """A request for the user's approval."""

    key: str
    reason: str
    capability: str
    args: dict[str, Any] = {}
    tree: str | None = None


class Decision(Message, tag="decision", kw_only=True):
    key: str
    granted: bool
    reason: str = ""


class Halt(Message, tag="halt", kw_only=True):
    """The run must stop: it was cancelled, or its time is up."""

    run: int
    error: Failure


class End(Message, tag="end", kw_only=True):
    run: int
    outcome: Outcome


class Progress(Message, tag="progress", kw_only=True):
    """News of a running call. Never logged."""

    key: str
    text: str
    kind: Literal["status", "text", "thought"] = "status"
    done: int | None = None
    total: int | None = None


class Stop(Message, tag="stop", kw_only=True):
    """Tells workers to cancel these calls and all below them. Never logged."""

    goal: str | None = None
    keys: list[str]


class Spilled(Message, tag="spilled", kw_only=True):
    """Stands in for a message that was too big to send. The blob holds it."""

    digest: str


Fact = Goal | Planned | Task | Result | Note | Value | Question | Decision | Halt | End
AnyMessage = Fact | Progress | Stop | Spilled


class Entry(Struct, frozen=True):
    """A fact, and who the subject says wrote it."""

    writer: str
    fact: Fact


class _Envelope(Struct):
    v: int = VERSION


_decoder = msgspec.json.Decoder(AnyMessage)


def decode(data: bytes) -> AnyMessage:
    try:
        message: AnyMessage = _decoder.decode(data)
    except (msgspec.DecodeError, RecursionError) as error:
        check_version(_version_of(data))
        raise CoveyError(Code.CORRUPT, f"unreadable message: {error}") from None
    check_version(message.v)
    return message


def check_version(version: int) -> None:
    if version > VERSION:
        raise CoveyError(
            Code.UNSUPPORTED_VERSION,
            f"written in format {version}, but this Covey reads up to {VERSION}: upgrade it",
        )


def _version_of(data: bytes) -> int:
    try:
        return msgspec.json.decode(data, type=_Envelope).v
    except (msgspec.DecodeError, RecursionError):
        return VERSION
