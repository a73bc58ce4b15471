"""The dashboard with 10,000 goals and a 1,000-step plan.

python -m benchmarks.web

The rows about the browser need playwright, and chromium on PATH.
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import psutil

from benchmarks.harness import fresh_home, print_table
from covey import Client
from covey_protocol.facts import VERSION
from covey_protocol.outcome import GoalSummary
from tests.support.plans import step
from tests.web.support import Web, browsing, chromium, serving

GOALS, STEPS, WIDTH = 10_000, 1000, 25
PLAN = [
    step(f"s{n}", "read_file", [f"s{n - WIDTH}"] if n >= WIDTH else [], path="a.txt")
    for n in range(STEPS)
]
WATCH_TASKS = """() => {
    window.longest = 0;
    new PerformanceObserver((list) => {
        window.longest = Math.max(window.longest, ...list.getEntries().map((t) => t.duration));
    }).observe({type: "longtask"});
}"""
Rows = list[list[object]]


def timed(action: Callable[[], object], repeats: int = 1) -> str:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times) * 1000:.1f} ms"


async def seed_goals() -> None:
    """Only their summaries, which are all that the list reads."""
    async with Client() as client:
        for n in range(GOALS):
            summary = GoalSummary(
                v=VERSION,
                id=f"{n:012x}",
                run=0,
                status="succeeded" if n % 7 else "failed",
                goal=f"Fix the rounding of invoice number {n}, and add a test for it",
                root="/shop",
                started=n,
                finished=n + 1,
                steps={"work": "succeeded"},
            )
            await client.bus.summaries.put(summary)


def api_rows(web: Web, goal: str) -> Rows:
    def first_picture() -> None:
        with web.events(f"goals/{goal}/pictures") as pictures:
            assert len(next(pictures)[1]["nodes"]) == STEPS

    return [
        [f"A page of {GOALS:,} goals", timed(lambda: web.read("goals"), 30)],
        ["The same, filtered by words", timed(lambda: web.read("goals", text="invoice 77"), 30)],
        [f"The picture of {STEPS:,} steps", timed(first_picture, 5)],
        ["One of those steps", timed(lambda: web.read(f"goals/{goal}/steps/0:s500"), 30)],
        ["Server memory", f"{psutil.Process(web.process.pid).memory_info().rss >> 20} MB"],
    ]


def browser_rows(web: Web, goal: str) -> Rows:
    with browsing() as browser:
        page = browser.new_page(base_url=web.url)
        page.set_default_timeout(300_000)

        def visit(address: str, awaited: str) -> None:
            page.goto(address)
            page.wait_for_function("(s) => document.querySelector(s)", arg=awaited)

        last_step = f".node.succeeded[value='0:s{STEPS - 1}']"
        rows: Rows = [
            ["Browser: first load", timed(lambda: visit(f"#token={web.token}", ".goal-row"))],
            ["Browser: opening the long plan", timed(lambda: visit(f"#/goal/{goal}", last_step))],
        ]
        page.evaluate(WATCH_TASKS)
        visit("#/agents", ".roles")
        visit(f"#/goal/{web.submit(plan={'steps': PLAN})}", last_step)
        longest = page.evaluate("() => window.longest")
        pause = f"{longest:.0f} ms" if longest else "under 50 ms"
        return [*rows, ["Browser: longest pause while the long plan runs", pause]]


def main() -> None:
    with fresh_home(), tempfile.TemporaryDirectory() as folder:
        (small := Path(folder, "small").resolve()).mkdir()
        (small / "a.txt").write_text("Read me.\n")
        asyncio.run(seed_goals())
        started = time.perf_counter()
        with serving(f"--repo={small}") as web:
            web.read("server")
            rows: Rows = [
                [f"Start, with {GOALS:,} goals", f"{time.perf_counter() - started:.2f} s"]
            ]
            goal = web.run(*PLAN)["id"]
            rows += api_rows(web, goal)
            if chromium() and find_spec("playwright"):
                rows += browser_rows(web, goal)
    print_table(["Dashboard", "Measured"], rows)


if __name__ == "__main__":
    main()
