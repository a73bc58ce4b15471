"""What the planner asks of the search agent. It plans without any answer that does not come."""

import asyncio
from typing import Any

from covey_bus.context import Context
from covey_protocol.errors import CoveyError

PATIENCE_SECONDS = 120
"""The first search of a repository waits for its index."""
HITS, QUERY_CHARACTERS = 10, 8000


async def outline(ctx: Context) -> str:
    found = await _ask(ctx, "code_graph", query="map")
    return str(found["text"]) if found else ""


async def places(ctx: Context, goal: str) -> str:
    hits = await _ask(ctx, "search", query=goal[:QUERY_CHARACTERS], limit=HITS) or ()
    lines = (f"{h['path']}:{h['start_line']}-{h['end_line']} {h['symbol'] or ''}" for h in hits)
    return "\n".join(line.rstrip() for line in lines)


async def defines(ctx: Context, name: str) -> bool:
    return bool(await _ask(ctx, "code_graph", query="def", symbol=name))


async def affected_tests(ctx: Context, tree: str, paths: list[str]) -> list[str]:
    # Logged, since the check command is made from it.
    result = await ctx.invoke("affected_tests", {"paths": paths}, tree)
    return list(result.output or ())


async def _ask(ctx: Context, capability: str, /, **args: Any) -> Any:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await ctx.request(capability, **args)
    except (CoveyError, TimeoutError):
        return None
