"""Each feature through each interface: `python -m benchmarks.interfaces FOLDER=FUNCTION...`

FUNCTION is one that the repository defines once. No query is sent twice, so none is cached.
"""

import asyncio
import itertools
import os
import sys
from pathlib import Path

import mcp

from benchmarks.harness import COVEY, fresh_home, median_time, print_table, run_time
from covey import Client
from tests.web.support import serving

REPEATS = 5
VERBS = ["parsed", "validated", "cached", "written", "escaped", "sorted", "merged", "opened"]
NOUNS = ["paths", "headers", "dates", "errors", "files", "options", "tokens", "names"]
FEATURES = ("search", "callers", "ask", "rename")


def ways(repo: Path, symbol: str, covey: Client, host, web):
    """For each interface, its way to each of FEATURES."""
    questions = (f"where are {n} {v}?" for v, n in itertools.product(VERBS, NOUNS))
    rename, callers = f"rename {symbol} to {symbol}2", {"query": "callers", "symbol": symbol}

    def cli(*words):
        return asyncio.to_thread(run_time, COVEY, *words, cwd=repo)

    async def python(submitted):
        assert (await (await submitted).result()).status == "succeeded"

    async def tool(name, **args):
        assert not (result := await host.call_tool(name, args)).is_error, result.content

    async def http(**body):
        assert web.run(repo=str(repo), **body)["status"] == "succeeded"

    return {
        "CLI": [
            lambda: cli("search", next(questions)),
            lambda: cli("graph", "callers", symbol),
            lambda: cli("ask", next(questions)),
            lambda: cli("run", rename),
        ],
        "Python": [
            lambda: covey.call("search", query=next(questions)),
            lambda: covey.call("code_graph", **callers),
            lambda: python(covey.ask(next(questions))),
            lambda: python(covey.submit(rename)),
        ],
        "HTTP": [
            lambda: asyncio.to_thread(web.read, "search", query=next(questions)),
            lambda: asyncio.to_thread(web.read, "graph", **callers),
            lambda: http(goal=next(questions), kind="ask"),
            lambda: http(goal=rename),
        ],
        "MCP": [
            lambda: tool("search", query=next(questions)),
            lambda: tool("code_graph", **callers),
            lambda: tool("ask", question=next(questions)),
            lambda: tool("start_goal", goal=rename),
        ],
    }


async def measure(repo: Path, symbol: str) -> list[list[object]]:
    first = run_time(COVEY, "index", cwd=repo)
    program = mcp.StdioServerParameters(
        command=COVEY, args=["mcp", "--repo", str(repo)], env=dict(os.environ)
    )
    rows: list[list[object]] = []
    async with Client(repo) as covey, mcp.Client(program) as host:
        await covey.refresh()
        files = len(covey.trees.store.files(covey.tree))
        name = f"{repo.name}: {files:,} files, first index {first:.1f} s"
        with serving(f"--repo={repo}") as web:
            for interface, actions in ways(repo, symbol, covey, host, web).items():
                times = [await median_time(action, REPEATS) for action in actions]
                rows.append([name, interface, *(f"{t * 1000:,.0f}" for t in times)])
                name = ""
    return rows


def main() -> None:
    if not sys.argv[1:]:
        sys.exit(__doc__)
    rows = []
    for folder, _, symbol in (argument.partition("=") for argument in sys.argv[1:]):
        with fresh_home():
            rows += asyncio.run(measure(Path(folder).resolve(), symbol))
    print_table(["Repository", "Through", *(f"{name}, ms" for name in FEATURES)], rows)


if __name__ == "__main__":
    main()
