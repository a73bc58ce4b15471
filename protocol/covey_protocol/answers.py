"""What passes between the coordinator and the capabilities that it calls on its own account."""

from msgspec import Struct

from covey_protocol.errors import Failure
from covey_protocol.plan import Plan


class Citation(Struct, frozen=True):
    path: str
    start_line: int
    end_line: int


class Answer(Struct, frozen=True):
    """From `reason`, `locate` and `summarize`."""

    answer: str
    citations: list[Citation] = []
    notes: list[str] = []
    """What the user should know beside the answer."""


class StepAccount(Struct, frozen=True):
    output: str
    error: Failure | None


class Setback(Struct, frozen=True):
    """To `plan`: what became of the last plan. The call's tree holds all that its steps changed."""

    plan: Plan
    failure: Failure
    steps: dict[str, StepAccount]


class Verdict(Struct, frozen=True):
    """From `check_goal`."""

    verified: bool = False
    """The check command exited 0 on exactly the tree that was judged."""
    failure: Failure | None = None
    """Why the goal is not met. The next plan is told."""
    notes: list[str] = []
