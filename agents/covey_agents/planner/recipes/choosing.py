"""The plan that the best-fitting recipe makes of a goal."""

from dataclasses import dataclass, field

from covey_agents.planner.conditions import ordered
from covey_agents.planner.intent import StepIds
from covey_agents.planner.recipes.expansion import Expander, Inapplicable, World
from covey_agents.planner.recipes.library import Library
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import Plan, well_formed


@dataclass
class Choice:
    plan: Plan | None = None
    misfits: list[str] = field(default_factory=list)
    """Why each recipe that has a phrase for the goal does not apply."""


def choose(goal: str, library: Library, world: World) -> Choice:
    choice = Choice()
    for entry, variables in library.matching(goal):
        ids = StepIds(goal)
        try:
            expanded = Expander(library, world, ids).expand(entry, variables)
        except Inapplicable as reason:
            choice.misfits.append(f"the recipe '{entry.name}' does not apply: {reason}")
            continue
        if not expanded.steps:
            given = ", ".join(f"{name} {value!r}" for name, value in variables.items())
            raise CoveyError(
                Code.NOT_FOUND, f"the recipe '{entry.name}' found no file to work on ({given})"
            )
        notes = expanded.notes
        if not entry.built_in:
            notes = [f"Planned by the recipe in {entry.source}.", *notes]
        plan = Plan(
            goal=goal,
            steps=ordered(expanded.steps, world.capabilities, ids),
            check=entry.recipe.check,
            notes=list(dict.fromkeys(notes)),
        )
        return Choice(well_formed(plan))
    return choice
