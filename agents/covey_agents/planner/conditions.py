"""Goal-state search over the conditions that capabilities require and provide."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import structs

from covey_agents.planner.intent import StepIds
from covey_protocol.capability import Capability
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import Step
from covey_protocol.typed import did_you_mean


def route_to(
    wanted: Iterable[str],
    capabilities: Mapping[str, Capability],
    args: Mapping[str, Any],
    given: Iterable[str] = (),
) -> list[Capability]:
    """Few capabilities that, run in this order with these arguments, bring `wanted` about.

    A condition never stops holding, so the shortest route to each is relaxed to a fixed point.
    """
    usable = [
        capability
        for _, capability in sorted(capabilities.items())
        if capability.provides and args.keys() >= set(capability.parameters.get("required", ()))
    ]
    routes: dict[str, list[str]] = {condition: [] for condition in given}

    def joined(conditions: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(name for condition in conditions for name in routes[condition]))

    improved = True
    while improved:
        improved = False
        for capability in usable:
            if routes.keys() >= set(capability.requires):
                route = [*joined(capability.requires), capability.name]
                for condition in capability.provides:
                    if condition not in routes or len(route) < len(routes[condition]):
                        routes[condition], improved = route, True
    for condition in (wanted := list(wanted)):
        if condition not in routes:
            raise CoveyError(Code.INVALID_PLAN, _obstacle(condition, capabilities, args, routes))
    return [capabilities[name] for name in joined(wanted)]


def steps_for(route: list[Capability], args: Mapping[str, Any], ids: StepIds) -> list[Step]:
    """Each step needs only those that provide what it requires, so the rest run side by side."""
    steps, providers = [], dict[str, str]()
    for capability in route:
        known = capability.parameters.get("properties", {})
        needs = dict.fromkeys(providers[c] for c in capability.requires if c in providers)
        taken = {name: value for name, value in args.items() if name in known}
        steps.append(Step(ids.new(capability.name), capability.name, taken, list(needs)))
        providers = dict.fromkeys(capability.provides, steps[-1].id) | providers
    return steps


def ordered(steps: list[Step], capabilities: Mapping[str, Capability], ids: StepIds) -> list[Step]:
    """The steps, each after one that provides what it requires. Missing providers are added."""
    plan: dict[str, Step] = {}
    providers: dict[str, list[str]] = {}
    waiting: deque[str] = deque()

    def add(more: list[Step]) -> None:
        for step in more:
            plan[step.id] = step
            waiting.append(step.id)
            for condition in capabilities[step.capability].provides:
                providers.setdefault(condition, []).append(step.id)

    def provider_for(name: str, condition: str) -> str | None:
        """One that does not itself wait for that step."""
        others = (other for other in providers.get(condition, ()) if other != name)
        return next((other for other in others if name not in _ancestors(other, plan)), None)

    add(steps)
    while waiting:
        step = plan[name := waiting.popleft()]
        for condition in capabilities[step.capability].requires:
            if not _ancestors(name, plan).isdisjoint(providers.get(condition, ())):
                continue
            if (provider := provider_for(name, condition)) is None:
                held = [other for other in providers if provider_for(name, other)]
                route = route_to([condition], capabilities, step.args, held)
                add(added := steps_for(route, step.args, ids))
                provider = added[-1].id
            step = plan[name] = structs.replace(step, needs=[*step.needs, provider])
    return list(plan.values())


def _ancestors(name: str, plan: Mapping[str, Step]) -> set[str]:
    found, frontier = set(), list(plan[name].needs)
    while frontier:
        if (need := frontier.pop()) not in found:
            found.add(need)
            frontier += plan[need].needs
    return found


def _obstacle(
    condition: str,
    capabilities: Mapping[str, Capability],
    args: Mapping[str, Any],
    reached: Mapping[str, object],
) -> str:
    for capability in capabilities.values():
        if condition in capability.provides:
            lacking = [
                *(
                    f"the argument '{n}'"
                    for n in capability.parameters.get("required", ())
                    if n not in args
                ),
                *(f"'{other}'" for other in capability.requires if other not in reached),
            ]
            return f"cannot bring about '{condition}': {capability.name} needs {lacking[0]}"
    provided = {name for capability in capabilities.values() for name in capability.provides}
    return f"no capability provides '{condition}'{did_you_mean(condition, provided)}"
