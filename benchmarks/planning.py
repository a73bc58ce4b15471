"""How long planning takes when it needs no model turn: python -m benchmarks.planning REPO..."""

import asyncio
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import fresh_home, median_time, print_table
from covey import Client
from tests.support.model_server import ModelServer

REPEATS = 15
GOALS = {
    "a question": "Where are passwords hashed?",
    "a simple change": "Fix the crash on an empty list",
    "a rename": "rename get_random_string to make_random_string",
    "a fan-out": "replace import with include in every file matching *.py",
}


async def measure(repo: Path) -> list[list[object]]:
    rows: list[list[object]] = []
    async with Client(repo) as client:
        for name, goal in GOALS.items():
            plan = partial(client.invoke, "plan", {"goal": goal})
            if (result := await plan()).error is None:
                seconds = await median_time(plan, REPEATS)
                rows.append([repo.name, name, len(result.output["steps"]), f"{seconds * 1000:.1f}"])
    return rows


def main() -> None:
    with ModelServer() as model, fresh_home(**model.env):
        rows = [row for repo in sys.argv[1:] for row in asyncio.run(measure(Path(repo)))]
    print_table(["Repository", "Goal", "Steps", "Median ms"], rows)


if __name__ == "__main__":
    main()
