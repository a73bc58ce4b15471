"""Holds a call to the policy's path rules for what it really reaches.

A caller can judge only the paths as they are spelt. The agent has the tree, so it can see where
links lead, and what the call has changed.
"""

import glob
import posixpath
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from covey_agents.workspace.paths import resolve
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.view import View, view_of
from covey_agents.workspace.wording import some
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Task
from covey_protocol.policy import PATH_ARGUMENTS, Policy, Request, Rule, judge


def guard_paths(agent: Agent, trees: Trees) -> None:
    """For an agent whose capabilities work on trees. It costs nothing unless a rule has a path."""

    @agent.around
    async def guard(task: Task, ctx: Context, proceed: Callable[[], Awaitable[Any]]) -> Any:
        policy = ctx.scope.policy
        if not (task.tree and ctx.scope.workspace and any(rule.path for rule in policy.rules)):
            return await proceed()
        view, route = await view_of(ctx, trees), task.route
        request = Request(
            task.capability, task.args, route.effect, route.staged, root=view.workspace.root
        )
        settled = judge(policy, request)
        ctx.scope = replace(ctx.scope, policy=resolved_policy(view))

        async def admit(paths: list[str]) -> None:
            ruling = judge(ctx.scope.policy, replace(request, reached=paths))
            if ruling.action == "allow" or ruling == settled:
                return
            guarded = (
                p for p in paths if judge(ctx.scope.policy, replace(request, reached=[p])) == ruling
            )
            verb = "reads" if route.effect == "read" else "would change"
            reason = f"{ruling.reason}: it {verb} {some(list(guarded), 5)}"
            if ruling.action == "deny":
                raise CoveyError(Code.DENIED, reason)
            await ctx.approve(reason)

        if route.effect == "read":
            named = (task.args.get(name) for name in PATH_ARGUMENTS)
            await admit([_real(view, path) for path in named if isinstance(path, str)])
        try:
            return await proceed()
        finally:  # A command that fails keeps its changes too.
            if (changed := ctx.tree) != view.tree:
                ctx.tree = view.tree
                await admit([change.path for change in view.store.changes(view.tree, changed)])
                ctx.tree = changed


def resolved_policy(view: View) -> Policy:
    """The view's policy, with its path rules also spelt as the tree names those paths."""
    policy = view.policy
    return replace(policy, rules=[*policy.rules, *_by_real_names(view, policy.rules)])


def _by_real_names(view: View, rules: list[Rule]) -> Iterator[Rule]:
    """A rule that guards a link, or what is behind one, also guards where it leads."""
    for rule in rules:
        if rule.path and rule.action != "allow":
            names = posixpath.normpath(rule.path).split("/")
            plain = list(takewhile(lambda name: glob.escape(name) == name, names))
            spelt = "/".join(plain)
            # A leading `/` stands for the repository's root, but a full path is understood too.
            for start in dict.fromkeys((spelt.lstrip("/"), spelt)):
                if (real := _real(view, start)) != start:
                    path = posixpath.join("/", glob.escape(real), *names[len(plain) :])
                    yield replace(rule, path=path)


def _real(view: View, path: str) -> str:
    with suppress(CoveyError):  # The tool itself says what is wrong with such a path.
        return resolve(view.store, view.tree, view.workspace.root, path)
    return path
