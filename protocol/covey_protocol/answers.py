"""The outputs of the capabilities whose results the coordinator reads."""

from msgspec import Struct

from covey_protocol.errors import Failure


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


class Verdict(Struct, frozen=True):
    """From `check_goal`."""

    verified: bool = False
    """The check command exited 0 on exactly the tree that was judged."""
    failure: Failure | None = None
    """Why the goal is not met. The next plan is told."""
    notes: list[str] = []
