"""Chooses how a goal is planned. The cheapest way that will do comes first."""

import asyncio
from pathlib import Path
from typing import Any

from msgspec import structs

from covey_agents.models.profile import NO_MODEL
from covey_agents.planner import intent, lookups
from covey_agents.planner.checking.runners import detect
from covey_agents.planner.drafting import Undrafted, draft
from covey_agents.planner.project import Project
from covey_agents.planner.recipes.choosing import choose
from covey_agents.planner.recipes.expansion import World
from covey_agents.planner.recipes.library import Library
from covey_agents.workspace.trees import Trees
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import Plan, Step

TURNS_PER_STEP = 2


class Planning:
    def __init__(self, ctx: Context, trees: Trees, recipes: Path, goal: str) -> None:
        self._ctx, self._trees, self._recipes, self._goal = ctx, trees, recipes, goal
        self._notes: list[str] = []

    def answer(self) -> Plan:
        if self._ctx.scope.model is None:
            return self._one_step("locate", "locate", {"question": self._goal})
        args = {"task": self._goal, "read_only": True, "difficulty": "simple"}
        return self._one_step("answer", "reason", args)

    async def change(self, single_step: bool, attempts: int) -> Plan:
        has_model = self._ctx.scope.model is not None
        is_question = intent.is_question(self._goal)
        # With a check or --no-plan the user expects work, however the goal is worded. In doubt too
        # a model gets the tools that write, since it can still just answer.
        in_doubt = not intent.only_asks(self._goal)
        expects_work = has_model and (single_step or self._ctx.scope.check or in_doubt)
        if is_question and not expects_work:
            return self.answer()
        plan = None if single_step else await self._by_recipe(attempts)
        if not has_model:
            if plan is None:
                raise CoveyError(Code.NO_MODEL, "; ".join([*self._notes, NO_MODEL]))
            return self._noted(plan)
        if plan is None and not single_step and attempts == 1 and intent.is_complex(self._goal):
            plan = await self._by_model()
        plan = plan or self._as_one_step(attempts)
        return self._noted(structs.replace(await self._with_tests(plan), replan=in_doubt))

    async def _by_recipe(self, attempts: int) -> Plan | None:
        ctx = self._ctx
        project = await Project.open(ctx, self._trees, ctx.tree)
        library = await asyncio.to_thread(Library, self._recipes, project)
        self._notes += [f"a recipe was skipped: {fault.message}" for fault in library.faults]
        world = World(
            project,
            await ctx.capabilities(),
            ctx.scope.model is not None,
            lambda name: ctx.wait(lookups.defines(ctx, name)),
        )
        choice = await asyncio.to_thread(choose, self._goal, library, world)
        if choice.plan is None:
            self._notes += [] if world.has_model else choice.misfits[:1]
            return None
        count = sum(step.capability == "reason" for step in choice.plan.steps)
        if count and not world.has_model:
            raise CoveyError(Code.NO_MODEL, NO_MODEL)
        if count > 1 and count * TURNS_PER_STEP > ctx.scope.budget.turns:
            raise CoveyError(
                Code.BUDGET_EXCEEDED,
                f"{count} model steps need more than the budget of {ctx.scope.budget.turns} turns; "
                f"narrow the goal, or pass --max-turns {count * 2 * TURNS_PER_STEP}",
            )
        if attempts > 1:
            self._notes.append("A recipe planned this goal, so it was attempted once.")
        return choice.plan

    async def _by_model(self) -> Plan | None:
        try:
            return await draft(self._ctx, self._goal)
        except Undrafted as reason:
            self._notes.append(
                f"The model gave no usable plan ({reason}), so the goal runs as one step, "
                "with its own instructions as the success criteria."
            )
        criteria = intent.instructions_in(self._goal)
        return structs.replace(self._as_one_step(1), criteria=criteria)

    def _as_one_step(self, attempts: int) -> Plan:
        args: dict[str, Any] = {"task": self._goal}
        if attempts > 1:
            return self._one_step("work", "best_attempt", args | {"attempts": attempts})
        if intent.is_trivial(self._goal):
            args["difficulty"] = "simple"
        return self._one_step("work", "reason", args)

    def _one_step(self, name: str, capability: str, args: dict[str, Any]) -> Plan:
        step = Step(intent.StepIds(self._goal).new(name), capability, args)
        return Plan(goal=self._goal, steps=[step])

    async def _with_tests(self, plan: Plan) -> Plan:
        """What a model changes is judged by the project's tests, and the model is told so."""
        ctx = self._ctx
        if ctx.scope.check or plan.check or not any(map(_is_model_work, plan.steps)):
            return plan
        project = await Project.open(ctx, self._trees, ctx.workspace.base or ctx.tree)
        runners = detect(project, ctx.workspace.products)
        if not runners:
            return plan
        hint = f"The project's tests run with `{runners[0].command}`. Run only the relevant ones."
        steps = [
            structs.replace(step, args={"context": hint} | step.args)
            if _is_model_work(step)
            else step
            for step in plan.steps
        ]
        return structs.replace(plan, steps=steps, check=runners[0].command)

    def _noted(self, plan: Plan) -> Plan:
        return structs.replace(plan, notes=[*self._notes, *plan.notes])


def _is_model_work(step: Step) -> bool:
    return step.capability in ("reason", "best_attempt") and not step.args.get("read_only")
