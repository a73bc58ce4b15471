"""The plug-in that does the benchmark's steps. It notes each start in the file named to it."""

import asyncio
import os
import sys
import time
from pathlib import Path

from covey import Agent, Context

agent = Agent("napper", concurrency=16)


@agent.capability(effect="read")
async def nap(ctx: Context, seconds: float, value: int) -> int:
    with Path(sys.argv[1]).open("a") as starts:
        starts.write(f"{ctx.idempotency_key} {os.getpid()} {time.time()}\n")
    await asyncio.sleep(seconds)
    return value + 1


@agent.capability(effect="read")
async def nest(ctx: Context, seconds: float, value: int) -> int:
    """Its answer is wrong if a replay repeats the update."""
    value = await ctx.call("nap", seconds=seconds, value=value)
    value = await ctx.update("total", lambda total: total + value, 0)
    return await ctx.call("nap", seconds=seconds, value=value)


agent.run()
