"""The planner agent: makes plans, and judges what came of them."""

import asyncio
from typing import Annotated, Any, Literal

from pydantic import Field

from covey_agents.config.load import user_config_file
from covey_agents.config.settings import Settings
from covey_agents.planner.attempts import best_of
from covey_agents.planner.checking.checker import Checker
from covey_agents.planner.checking.criteria import judge
from covey_agents.planner.planning import Planning
from covey_agents.planner.project import Project
from covey_agents.planner.replanning import replan
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.answers import Answer, Setback, Verdict
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import Plan
from covey_protocol.typed import typed

Attempts = Annotated[int, Field(ge=1, le=16)]


def build(settings: Settings) -> Agent:
    agent, trees = Agent("planner"), Trees(Store.at(settings.home))
    recipes = user_config_file().with_name("recipes")
    agent.on_idle(trees.store.forget)

    async def checker_for(ctx: Context, base: str) -> Checker:
        return Checker(ctx, trees, await Project.open(ctx, trees, base))

    @agent.capability(effect="read", lane="control", delegates=True, tool=False)
    async def plan(
        ctx: Context,
        goal: str,
        kind: Literal["ask", "change"] = "change",
        single_step: bool = False,
        attempts: Attempts = 1,
        setback: dict[str, Any] | None = None,
    ) -> Plan:
        """Makes a plan for a goal, or the next plan after a setback."""
        if setback is not None:
            known = typed(setback, Setback, Code.INVALID_ARGUMENTS, "setback")
            await _require_headway(ctx)
            return replan(goal, known, await ctx.capabilities())
        goal = goal.removeprefix("\ufeff").strip()  # it may have been read from a file
        if not goal:
            raise CoveyError(Code.INVALID_ARGUMENTS, "plan: the goal is empty")
        planning = Planning(ctx, trees, recipes, goal)
        return planning.answer() if kind == "ask" else await planning.change(single_step, attempts)

    @agent.capability(effect="read", lane="control", delegates=True, tool=False)
    async def check_goal(
        ctx: Context,
        goal: str = "",
        criteria: tuple[str, ...] = (),
        check: str | None = None,
        base: str | None = None,
        answer: str = "",
    ) -> Verdict:
        """Judges this tree by a check command and by the goal's success criteria."""
        base = base or ctx.tree
        checker = await checker_for(ctx, base)
        verdict = (await checker.check(check, ctx.tree)).verdict if check else Verdict()
        if verdict.failure or not criteria:
            return verdict
        await trees.fetch(ctx.bus, ctx.tree)
        patch = (await asyncio.to_thread(trees.store.diff, base, ctx.tree)).decode()
        judged = await judge(ctx, goal, list(criteria), patch, answer, verdict.verified)
        return Verdict(verdict.verified, judged.failure, [*verdict.notes, *judged.notes])

    @agent.capability(effect="write", lane="control", staged=True, delegates=True, tool=False)
    async def best_attempt(
        ctx: Context, task: str, attempts: Attempts, context: str = ""
    ) -> Answer:
        """Has a model try a task several times at once, checks each, and keeps the best."""
        checker = await checker_for(ctx, ctx.workspace.base or ctx.tree)
        return await best_of(ctx, checker, trees.store, task, context, attempts)

    return agent


async def _require_headway(ctx: Context) -> None:
    """A plan that left the tree as its predecessor did is not followed by a third."""
    tree = ctx.tree
    seen: list[str] = await ctx.update("setback-trees", lambda trees: [*trees, tree], [])
    if seen.count(tree) > 1:
        raise CoveyError(Code.NO_PROGRESS, "the last one changed nothing")
