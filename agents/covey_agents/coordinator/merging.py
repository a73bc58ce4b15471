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
    from covey_agents.workspace.merge import merge_all

    start = ctx.tree
    redone: list[str] = []
    conflicts: dict[str, list[str]] = {}
    for tree in dict.fromkeys([start, *(t for c in changes for t in (c.before, c.after))]):
        await trees.fetch(ctx.bus, tree)

    async def absorb(group: list[Change]) -> None:
        """All at once, or else by halves, down to the steps that conflict."""
        spans = [(change.before, change.after) for change in group]
        try:
            ctx.tree = await asyncio.to_thread(merge_all, trees.store, ctx.tree, spans)
        except CoveyError as error:
            if error.code != Code.CONFLICT:
                raise
            if half := len(group) // 2:
                await absorb(group[:half])
                return await absorb(group[half:])
            await trees.share(ctx.bus, ctx.tree, start)
            if await _redo(ctx, trees, group[0]):
                redone.append(group[0].step)
            else:
                conflicts[group[0].step] = list(error.details or [])

    await absorb(changes)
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
