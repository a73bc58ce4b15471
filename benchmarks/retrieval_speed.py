"""How fast search is, from an empty COVEY_HOME to a warm query, and semble beside it.

CORPUS is copied before it is edited. With --scale, so is a tree that many times its size.
"""

import argparse
import asyncio
import itertools
import os
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks import retrieval_rows
from benchmarks.harness import COVEY, fresh_home, median_time, print_table, run_time
from covey import Client

QUESTION = "where are passwords hashed and verified?"
SEMBLE = """
import sys
from semble import SembleIndex
assert SembleIndex.from_path(sys.argv[1], model_path=sys.argv[2] or None).search(sys.argv[3])
"""


def cold(corpus: Path) -> float:
    return run_time(COVEY, "search", "--repo", corpus, QUESTION)


async def warm(corpus: Path, queries: dict[str, list[str]]) -> list[list[object]]:
    lines: list[list[object]] = []
    async with Client(repo=corpus) as covey:
        for kind, own in queries.items():
            waiting = iter(own)
            seconds = await median_time(
                lambda waiting=waiting: covey.call("search", query=next(waiting)), len(own)
            )
            lines.append([f"Query through the bus, {kind}, p50", f"{seconds * 1000:.1f} ms"])
        seconds = await median_time(lambda: covey.call("locate", question=QUESTION), 9)
        lines.append(["`locate`, repeated", f"{seconds * 1000:.0f} ms"])

        best, *_ = await covey.call("search", query=QUESTION, source="code")
        times = []
        for number in range(9):
            with (corpus / best["path"]).open("a") as file:
                file.write(f"\nmarker{number}xq = 1\n")
            started = time.perf_counter()
            await covey.refresh()
            hit, *_ = await covey.call("search", query=f"marker{number}xq")
            times.append(time.perf_counter() - started)
            assert hit["path"] == best["path"]
    return [
        *lines,
        ["One file edited, to a search that sees it", _seconds(statistics.median(times))],
    ]


def semble(python: Path, model: str, corpus: Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        variables = (f"XDG_CACHE_HOME={cache}", f"HF_HOME={Path.home() / '.cache/huggingface'}")
        return run_time("env", *variables, python, "-c", SEMBLE, corpus, model, QUESTION)


def multiplied(corpus: Path, folder: Path, times: int) -> Path:
    """Every file of every copy differs, so that nothing is indexed once for all."""
    for copy, path in itertools.product(range(times), filter(Path.is_file, corpus.rglob("*"))):
        target = folder / f"copy{copy}" / path.relative_to(corpus)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(path.read_bytes() + b"\n" * (copy + 1))
    return folder


@contextmanager
def peak_memory(home: Path) -> Iterator[list[int]]:
    """Samples the resident memory of all the processes that have this home."""
    peak, done = [0], threading.Event()

    def sample() -> None:
        while not done.wait(0.25):
            total = 0
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    if process.environ().get("COVEY_HOME") == str(home):
                        total += process.memory_info().rss
            peak[0] = max(peak[0], total)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()


def _seconds(seconds: float) -> str:
    return f"{seconds:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="the folder of issues.jsonl and short.jsonl")
    parser.add_argument("corpus", type=Path, help="Django 5.2, unpacked")
    parser.add_argument("--semble", type=Path, help="a Python that has semble installed")
    parser.add_argument("--semble-model", default="", help="a folder, in place of its default")
    parser.add_argument("--scale", type=int, default=0)
    arguments = parser.parse_args()
    rows = [row for own in retrieval_rows.load(arguments.rows, Path()).values() for row in own]
    queries = {
        "short": [row.query for row in rows if row.kind == "short"],
        "bug report": [row.query for row in rows if row.package == "django"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        corpus = shutil.copytree(arguments.corpus, Path(scratch, "corpus"))
        os.sync()
        with fresh_home():
            first = cold(corpus)
            lines = [["Empty COVEY_HOME to first result", _seconds(first)]]
            lines += asyncio.run(warm(corpus, queries))
        if arguments.semble:
            theirs = semble(arguments.semble, arguments.semble_model, corpus)
            lines.append(["semble to first result", f"{_seconds(theirs)} ({theirs / first:.1f}x)"])
        if arguments.scale:
            large = multiplied(corpus, Path(scratch, "large"), arguments.scale)
            with fresh_home() as home, peak_memory(home) as peak:
                seconds = cold(large)
            measured = f"{_seconds(seconds)} ({seconds / first:.1f}x), {peak[0] / 1e9:.2f} GB"
            lines.append([f"{arguments.scale} times the size, to first result", measured])
    print_table(["Measure", "Result"], lines)


if __name__ == "__main__":
    main()
