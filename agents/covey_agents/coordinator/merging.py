"""Joins the trees of steps that ran side by side. Nothing is ever overwritten."""

import asyncio
from typing import Any

from pydantic import BaseModel

from covey_agents.workspace.trees import Trees
from covey_agents.workspace.wording import some
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError


class Change(BaseModel):
    step: str
    before: str
    after: str
    capability: str | None = None
    """Given if the step can be redone on the merged tree."""
    args: dict[str, Any] = {}


async def merge_changes(ctx: Context, trees: Trees, changes: list[Change]) -> list[str]:
    """Returns the steps that were redone. On a conflict, the tree has all the other changes."""
    start, redone, conflicts = ctx.tree, [], {}
    await trees.fetch(ctx.bus, start)
    for change in changes:
        for tree in (change.before, change.after):
            await trees.fetch(ctx.bus, tree)
        try:
            ctx.tree = await asyncio.to_thread(
                trees.store.merge, change.before, ctx.tree, change.after
            )
        except CoveyError as error:
            if error.code != Code.CONFLICT:
                raise
            await trees.share(ctx.bus, ctx.tree, start)
            if await _redo(ctx, trees, change):
                redone.append(change.step)
            else:
                conflicts[change.step] = list(error.details or [])
    await trees.share(ctx.bus, ctx.tree, start)
    if conflicts:
        step, paths = next(iter(conflicts.items()))
        raise CoveyError(
            Code.CONFLICT,
            f"step '{step}' and a step beside it changed the same lines of {some(paths)}",
            conflicts,
        )
    return redone


async def _redo(ctx: Context, trees: Trees, change: Change) -> bool:
    if change.capability is None:
        return False
    result = await ctx.invoke(change.capability, change.args)
    if result.error is None and result.tree:
        await trees.fetch(ctx.bus, result.tree)
        ctx.tree = result.tree
    return result.error is None
