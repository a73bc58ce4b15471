"""Only one process can open an embedded shard, so one indexer answers for each repository."""

import secrets
from hashlib import sha256
from typing import Any

from msgspec import Struct, structs

from covey_agents.index.vectors.spaces import Sort
from covey_bus import calling
from covey_bus.context import Context
from covey_bus.direct import deliver
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Progress
from covey_protocol.scope import Scope


class Nearest(Struct, frozen=True):
    """From `similar`. A sort is missing while its model is cold, or broken."""

    hits: dict[Sort, list[tuple[dict[str, Any], float]]] = {}
    notice: str | None = None
    """Why there are no vectors. Each cause is given to one caller."""


async def owner_of(ctx: Context) -> str:
    """Repositories are spread over hosts. On one, the lowest pid is the least likely to leave."""
    directory = await ctx.bus.registry.knowing(["similar"])
    repo = ctx.workspace.repo
    ranked = [
        (sha256(f"{repo} {card.host}".encode()).digest(), card.pid, card.id)
        for card in directory.candidates("indexer", "similar")
    ]
    if not ranked:
        raise CoveyError(Code.NO_AGENT, "no indexer is running")
    return min(ranked)[2]


async def ask_owner(ctx: Context, capability: str, **args: Any) -> Any:
    def relay(progress: Progress) -> None:
        ctx.progress(progress.text, done=progress.done, total=progress.total)

    key = f"{capability}-{secrets.token_hex(6)}"
    task = await calling.task_for(
        ctx.bus, capability, args, goal=None, key=key, scope=_bare(ctx), tree=ctx.tree
    )
    task.agent = await owner_of(ctx)
    return calling.output_of(await deliver(ctx.bus, task, relay))


def _bare(ctx: Context) -> Scope:
    """Without the goal's text and the lists of paths, which can dwarf the request."""
    return Scope(workspace=structs.replace(ctx.workspace, env={}, withheld=[], products=[]))
