"""A goal as its user sees it."""

from typing import Any, Literal

from msgspec import Struct, field

from covey_protocol.answers import Citation
from covey_protocol.budget import Usage
from covey_protocol.errors import Failure

GoalStatus = Literal["running", "waiting", "succeeded", "failed", "cancelled"]
StepStatus = Literal["pending", "running", "waiting", "succeeded", "failed", "cancelled", "skipped"]
ENDED = ("succeeded", "failed", "cancelled")


class ToolCall(Struct, frozen=True):
    name: str
    arguments: dict[str, Any]


class StepReport(Struct):
    id: str
    capability: str
    status: StepStatus
    output: Any = None
    calls: list[ToolCall] = []
    error: Failure | None = None
    needs: list[str] = []
    title: str = ""
    revision: int = 0
    agent: str | None = None
    started: float | None = None
    finished: float | None = None


class Approval(Struct, frozen=True):
    """A question that waits for the user."""

    id: str
    reason: str
    capability: str
    arguments: dict[str, Any]


class Outcome(Struct, kw_only=True):
    id: str
    status: GoalStatus
    goal: str = ""
    answer: str = ""
    citations: list[Citation] = []
    patch: str = ""
    """Filled in by the client, from `base` and `tree`."""
    applied: bool = False
    verified: bool = False
    steps: list[StepReport] = []
    error: Failure | None = None
    notes: list[str] = []
    approvals: list[Approval] = []
    usage: Usage = field(default_factory=Usage)
    root: str | None = None
    base: str | None = None
    tree: str | None = None
    started: float = 0
    finished: float | None = None


class GoalSummary(Struct, kw_only=True):
    """What the coordinator mirrors into KV."""

    v: int
    id: str
    run: int
    status: GoalStatus
    goal: str
    root: str | None
    started: float
    finished: float | None = None
    changed: bool = False
    verified: bool = False
    error: Failure | None = None
    usage: Usage = field(default_factory=Usage)
    steps: dict[str, StepStatus] = {}
