"""The planner agent."""

import re
from typing import Any, Literal

from covey_agents.config.settings import Settings
from covey_agents.models.profile import NO_MODEL
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.answers import Verdict
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.plan import Plan, Step

RENAME = re.compile(r"rename\s+(\S+)\s+to\s+(\S+)", re.IGNORECASE)


def build(settings: Settings) -> Agent:
    agent = Agent("planner")

    @agent.capability(effect="read", lane="control", delegates=True, tool=False)
    async def plan(
        ctx: Context,
        goal: str,
        kind: Literal["ask", "change"] = "change",
        single_step: bool = False,
        attempts: int = 1,
        setback: dict[str, Any] | None = None,
    ) -> Plan:
        """Make a plan for a goal."""
        if kind == "change" and not single_step and (names := RENAME.fullmatch(goal)):
            step = Step("rename", "rename_symbol", {"old": names[1], "new": names[2]})
        elif ctx.scope.model:
            step = Step("work", "reason", {"task": goal})
        elif kind == "ask":
            step = Step("locate", "locate", {"question": goal})
        else:
            raise CoveyError(Code.NO_MODEL, NO_MODEL)
        return Plan(goal=goal, steps=[step])

    @agent.capability(effect="read", lane="control", delegates=True, tool=False)
    async def check_goal(
        ctx: Context, goal: str, criteria: list[str], check: str | None, base: str, answer: str
    ) -> Verdict:
        """Judge whether this tree meets the goal."""
        if check is None:
            return Verdict()
        ran = await ctx.call("run_shell", command=check)
        if ran["exit_code"] == 0:
            return Verdict(verified=True)
        message = f"the check exited with {ran['exit_code']}"
        return Verdict(failure=Failure(Code.CHECK_FAILED, message, ran))

    return agent
