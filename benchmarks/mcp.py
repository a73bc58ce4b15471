"""What MCP adds to a search: `python -m benchmarks.mcp REPOSITORY...`."""

import asyncio
import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import mcp

from benchmarks.harness import COVEY, fresh_home, median_time, print_table
from covey import Client

QUERY = {"query": "where are passwords hashed and verified", "limit": 10}
WARM_UP, REPEATS = 20, 200


async def measure(repo: Path) -> list[object]:
    program = mcp.StdioServerParameters(
        command=COVEY, args=["mcp", "--repo", str(repo)], env=dict(os.environ)
    )
    async with Client(repo) as covey, mcp.Client(program) as host:

        async def over_mcp() -> None:
            result = await host.call_tool("search", QUERY)
            assert not result.is_error, result.content

        ways = {"bus": partial(covey.call, "search", **QUERY), "mcp": over_mcp}
        times: dict[str, list[float]] = {name: [] for name in ways}
        # In turns, so that both meet the same load.
        for _ in range(WARM_UP + REPEATS):
            for name, search in ways.items():
                started = time.perf_counter()
                await search()
                times[name].append(time.perf_counter() - started)
        bus, through = (statistics.median(times[name][WARM_UP:]) for name in ways)
        snapshot = await median_time(covey.refresh, 9)
    return [repo.name, *(f"{s * 1000:.1f} ms" for s in (bus, through, through - bus, snapshot))]


def main() -> None:
    if not sys.argv[1:]:
        sys.exit(__doc__)
    with fresh_home():
        rows = [asyncio.run(measure(Path(folder).resolve())) for folder in sys.argv[1:]]
    print_table(["Repository", "Bus", "MCP", "Added (target: 5 ms)", "Snapshot avoided"], rows)


if __name__ == "__main__":
    main()
