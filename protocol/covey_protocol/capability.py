"""What agents register: their capabilities, and a card that says they are alive."""

from typing import Any, Literal

from msgspec import Struct

from covey_protocol.policy import Effect

Lane = Literal["control", "query", "execute", "generate"]

BUILT_IN_ROLES = ("coordinator", "planner", "reasoning", "search", "indexer", "executor")


class Route(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Where calls of a capability go, and how they are treated."""

    role: str
    lane: Lane
    effect: Effect
    staged: bool = False
    """Its writes and commands stay inside the staged tree and the sandbox."""
    delegates: bool = False
    """It acts only through other calls, each of which is judged by itself."""
    rebases: bool = False
    """After a conflict it can be redone on the merged tree without overwriting anything."""
    once: bool = False
    """It must not be repeated, even if its worker dies."""
    network_argument: str | None = None
    """A true value of this argument makes a call's effect `network`."""
    timeout: float | None = None
    retries: int = 0
    texts: list[str] = []
    """The parameters that take a string, into which an output is put as text."""


class Capability(Struct, frozen=True, omit_defaults=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of the arguments."""
    route: Route
    tool: bool = True
    """Offered to models."""
    context: bool = False
    """Called with `task` at the start of each model step; its text joins the prompt."""
    requires: list[str] = []
    """Conditions that must hold before it runs, by which the planner orders steps."""
    provides: list[str] = []
    """Conditions that hold once it has run."""

    @property
    def effect(self) -> Effect:
        return self.route.effect

    @property
    def delegates(self) -> bool:
        return self.route.delegates


class LaneLoad(Struct, frozen=True):
    slots: int
    busy: int


class AgentCard(Struct, frozen=True):
    v: int
    id: str
    role: str
    pid: int
    host: str
    capabilities: list[str]
    labels: dict[str, str] = {}
    lanes: dict[str, LaneLoad] = {}
    idle_seconds: float = 0
    draining: bool = False
    holds: list[str] = []
    """The goals, trees and repositories that it last worked on, and so has on its disk."""
