"""What vectors cost: embedding a repository, and a query through the bus with and without them."""

import argparse
import asyncio
import itertools
import time
from pathlib import Path

import psutil

from benchmarks import retrieval_rows
from benchmarks.harness import fresh_home, median_time, print_table
from covey import Client
from covey_agents.config.knowledge import KnowledgeSettings


async def query_times(covey: Client, queries: dict[str, list[str]]) -> list[str]:
    """Each query is asked once, so that no cache of query vectors helps."""
    cells = []
    for own in queries.values():
        unasked = iter(own)
        seconds = await median_time(lambda: covey.call("search", query=next(unasked)), len(own))  # noqa: B023
        cells.append(f"{seconds * 1000:.1f}")
    return cells


async def megabytes_of_children(covey: Client) -> int:
    indexers = [card for card in (await covey.directory([])).agents if card.role == "indexer"]
    children = itertools.chain(*(psutil.Process(card.pid).children() for card in indexers))
    return sum(child.memory_info().rss for child in children) >> 20


async def measure(root: Path, queries: dict[str, list[str]], most: int | None) -> list[object]:
    async with Client(root) as covey:
        await covey.call("search", query="warm")
        if covey.workspace and not covey.workspace.embeddings:
            return ["off", "", *await query_times(covey, queries), ""]
        await covey.call("embed", limit=1)  # the download
        started = time.perf_counter()
        embedded = (await covey.call("embed", limit=most))["embedded"]
        rate = f"{embedded / (time.perf_counter() - started):.0f}"
        await covey.call("search", query="warm")
        await asyncio.sleep(5)
        times = await query_times(covey, queries)
        return [embedded + 1, rate, *times, await megabytes_of_children(covey)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="the folder of issues.jsonl and short.jsonl")
    parser.add_argument("repository", type=Path)
    parser.add_argument("--most", type=int, help="texts to embed [default: all]")
    arguments = parser.parse_args()
    rows = list(itertools.chain(*retrieval_rows.load(arguments.rows, Path()).values()))
    queries = {kind: [r.query for r in rows if r.kind == kind] for kind in ("short", "issues")}
    table = []
    for model in ("off", KnowledgeSettings().embeddings):
        with fresh_home("[knowledge]\nbackground_texts = 0", COVEY_EMBEDDINGS=model):
            table.append(asyncio.run(measure(arguments.repository, queries, arguments.most)))
    header = ["Vectors", "Texts a second", "Short p50, ms", "Report p50, ms", "While warm, MB"]
    print_table(header, table)


if __name__ == "__main__":
    main()
