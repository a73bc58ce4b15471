"""A plan: steps, and which steps each one needs."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from covey_protocol.errors import Code, CoveyError
from covey_protocol.keys import NAME
from covey_protocol.references import referenced
from covey_protocol.typed import did_you_mean

MAX_STEPS = 20_000


class Step(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    id: str
    capability: str
    args: dict[str, Any] = {}
    needs: list[str] = []
    title: str = ""
    timeout: Annotated[float, Meta(gt=0)] | None = None
    retries: Annotated[int, Meta(ge=0, le=100)] | None = None
    agent: str | None = None
    """Run on the agent with this id."""
    labels: dict[str, str] = {}
    """Run on an agent that has these labels. An empty value matches any."""


class Plan(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    goal: str = ""
    criteria: list[str] = []
    """What must be true once the goal is met."""
    steps: list[Step]
    check: str | None = None
    """The command that judges the final tree, unless the goal names one."""
    replan: bool = False
    """If this plan fails, the planner may be asked for another."""
    notes: list[str] = []


def well_formed(plan: Plan) -> Plan:
    """The plan with each step after all that it needs, `${ID}` counting as a need."""
    if not plan.steps:
        raise _invalid("the plan has no steps")
    if len(plan.steps) > MAX_STEPS:
        raise CoveyError(
            Code.TOO_LARGE, f"the plan has {len(plan.steps)} steps; the limit is {MAX_STEPS}"
        )
    steps: dict[str, Step] = {}
    for step in plan.steps:
        if not NAME.fullmatch(step.id):
            raise _invalid(f"step id {step.id[:80]!r} must be 1 to 64 letters, digits, _ or -")
        if step.id in steps:
            raise _invalid(f"two steps have the id '{step.id}'")
        steps[step.id] = step

    seen: set[str] = set()
    in_order = True
    for step in plan.steps:
        for need in step.needs:
            if need not in steps:
                hint = did_you_mean(need, steps)
                raise _invalid(f"step '{step.id}' needs '{need}', which is not a step{hint}")
        needs = list(dict.fromkeys([*step.needs, *referenced(step.args, steps)]))
        if needs != step.needs:
            steps[step.id] = structs.replace(step, needs=needs)
        in_order = in_order and seen.issuperset(needs)
        seen.add(step.id)
    return structs.replace(plan, steps=list(steps.values()) if in_order else _sorted(steps))


def _sorted(steps: dict[str, Step]) -> list[Step]:
    try:
        order = TopologicalSorter({name: step.needs for name, step in steps.items()})
        return [steps[name] for name in order.static_order()]
    except CycleError as error:
        raise _invalid(f"the plan has a cycle: {' -> '.join(error.args[1][:12])}") from None


def _invalid(message: str) -> CoveyError:
    return CoveyError(Code.INVALID_PLAN, message)
