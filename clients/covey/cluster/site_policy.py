"""An agent's own policy rules, which hold whatever policy a goal's client chose."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec.structs import replace

from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.calls import ruling_on
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Task
from covey_protocol.policy import Policy, Rule

# What no rule of this machine forbids is the goal's to judge.
OTHERWISE = (Rule("allow"), Rule("allow", effect="network"))


def enforce(agent: Agent, rules: Sequence[Rule]) -> None:
    policy = Policy(rules=[*rules, *OTHERWISE], patience=1)
    on_paths = [rule for rule in rules if rule.path and rule.action != "allow"]

    async def judge(task: Task, ctx: Context, proceed: Callable[[], Awaitable[Any]]) -> Any:
        route = agent.capabilities[task.capability].route
        ruling = ruling_on(replace(task, route=route, scope=replace(task.scope, policy=policy)))
        reason = f"{ruling.reason} on this {agent.role} agent"
        if ruling.action == "deny":
            raise CoveyError(Code.DENIED, reason)
        if ruling.action == "ask" and task.goal is None:
            # There the caller itself would answer, with or without the right to approve.
            raise CoveyError(Code.DENIED, f"{reason}, so it can run only inside a goal")
        # If the goal's own policy asks too, the user has approved this call already.
        if ruling.action == "ask" and ruling_on(task).action != "ask":
            await ctx.approve(reason)
        # For what the call turns out to reach: the agent holds that to the scope's rules.
        reach = [rule if task.goal else replace(rule, action="deny") for rule in on_paths]
        goals = ctx.scope.policy
        ctx.scope = replace(ctx.scope, policy=replace(goals, rules=[*goals.rules, *reach]))
        return await proceed()

    if any(rule.action != "allow" for rule in rules):
        agent.around(judge)
