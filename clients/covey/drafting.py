"""Checks what a user asks for, and puts it in the terms of the protocol."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from covey_agents.config.settings import Settings
from covey_protocol.budget import Budget
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import Plan
from covey_protocol.policy import Mode, Policy
from covey_protocol.typed import typed

MAX_GOAL_CHARACTERS = 200_000
MAX_ATTEMPTS = 16
APPROVAL_SECONDS = 7 * 24 * 3600


class Options(Struct, frozen=True):
    """What `Client.submit` is given as plain values."""

    goal: str
    kind: Literal["ask", "change"]
    check: str | None
    no_plan: bool
    mode: Mode | None
    follows: str | None
    attempts: Annotated[int, Meta(ge=1, le=MAX_ATTEMPTS)]
    priority: int


def checked_options(**given: Any) -> Options:
    return typed(given, Options, Code.INVALID_INPUT, "cannot submit the goal")


def checked_text(text: str, needed: bool = True) -> str:
    text = text.encode(errors="replace").decode().strip()
    if needed and not text:
        raise CoveyError(Code.INVALID_INPUT, "the goal is empty: say what to find out or change")
    if len(text) > MAX_GOAL_CHARACTERS:
        raise CoveyError(
            Code.TOO_LARGE,
            f"the goal has {len(text)} characters; the limit is {MAX_GOAL_CHARACTERS}",
        )
    return text


def as_plan(plan: Plan | Mapping[str, Any]) -> Plan:
    """A mapping may take the liberties of a plan file, but reading it that way is far slower."""
    if isinstance(plan, Plan):
        return plan
    try:
        return msgspec.convert(plan, Plan)
    except msgspec.ValidationError:
        from covey_protocol.planfile import plan_from

        return plan_from(dict(plan) if isinstance(plan, Mapping) else plan, "the plan", {})


def budget_of(settings: Settings, limits: Mapping[str, float] | None) -> Budget:
    if not limits:
        return settings.budget
    merged = structs.asdict(settings.budget) | dict(limits)
    return typed(merged, Budget, Code.INVALID_INPUT, "the budget")


def policy_of(
    settings: Settings, mode: Mode | None, attended: bool | None, read_only: bool = False
) -> Policy:
    """With nobody attending, an approval is refused at once."""
    mode = mode or settings.policy.mode
    attended = mode == "interactive" if attended is None else attended
    return Policy(mode, read_only, settings.policy.rules, APPROVAL_SECONDS if attended else 0)
