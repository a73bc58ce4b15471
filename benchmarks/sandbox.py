"""What `run_shell` costs. Usage: python -m benchmarks.sandbox REPOSITORY..."""

import asyncio
import itertools
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import fresh_home, median_time, print_table
from covey import Client
from covey_agents.executor.sandbox.probe import probe

REPEATS = 30
CASES = ["first command", "`true`", "writes a file", "on another tree", "`git status`"]


async def measure(repo: Path) -> list[object] | None:
    async with Client(repo) as covey:
        if (sandbox := await probe(covey.settings)).name == "none":
            print(f"skipped: {sandbox.detail}", file=sys.stderr)
            return None
        await covey.refresh()

        async def run(command: str, tree: str | None = None) -> str | None:
            result = await covey.invoke("run_shell", {"command": command}, tree=tree)
            if result.error or result.output["exit_code"]:
                sys.exit(f"{command} failed: {result.error or result.output}")
            return result.tree

        write = "echo $RANDOM > covey-benchmark.txt"
        times = [
            await median_time(partial(run, "true"), 1),
            await median_time(partial(run, "true"), REPEATS),
            await median_time(partial(run, write), REPEATS),
        ]
        trees = itertools.cycle([await run(write), covey.tree])
        times.append(await median_time(lambda: run("true", next(trees)), REPEATS))
        times.append(await median_time(partial(run, "git status"), 5))
        return [repo.name, sandbox.name, *(f"{seconds * 1000:.0f} ms" for seconds in times)]


def main() -> None:
    if not sys.argv[1:]:
        sys.exit(__doc__)
    rows = []
    for repo, backend in itertools.product(sys.argv[1:], ("bubblewrap", "landlock")):
        with fresh_home(f'[sandbox]\nbackend = "{backend}"\n'):
            rows.append(asyncio.run(measure(Path(repo).resolve())))
    print_table(["Repository", "Sandbox", *CASES], [row for row in rows if row])


if __name__ == "__main__":
    main()
