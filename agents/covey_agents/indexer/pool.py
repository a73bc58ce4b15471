"""Spread batches of files over short-lived worker processes, one for each core."""

import asyncio
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError

_MOST_BATCH_FILES = 200
_MOST_BATCHES = 300
"""Each keeps a file open until they are merged."""
_MOST_WORKERS = 16
_WORKER_VARIABLES = {
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would otherwise give each large array back to the kernel, and fault in the next one.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}

_Job = tuple[list[str], bool]
"""The files' labels, and whether to parse them."""


async def analyse_in_workers(
    home: Path, labels: list[str], on_batch: Callable[[str], None]
) -> None:
    """Reports the name of each batch file. Together they hold `labels`."""
    cores = min(_cores(), _MOST_WORKERS)
    size = min(_MOST_BATCH_FILES, max(20, len(labels) // (4 * cores)))
    size = max(size, len(labels) // _MOST_BATCHES)
    jobs = [(labels[start : start + size], True) for start in range(0, len(labels), size)]

    async def work() -> None:
        while jobs:
            await _serve(home, jobs, on_batch)

    workers = [asyncio.create_task(work()) for _ in range(min(cores, len(jobs)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)


async def _serve(home: Path, jobs: list[_Job], on_batch: Callable[[str], None]) -> None:
    """Feeds one process until no job is left or it dies."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "covey_agents.indexer.worker", home),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | _WORKER_VARIABLES,
    )
    assert process.stdin and process.stdout
    try:
        while jobs:
            job = jobs.pop()
            process.stdin.write(json.dumps(job).encode() + b"\n")
            if not (line := await process.stdout.readline()):
                jobs += _after_crash(*job)
                return
            reply = json.loads(line)
            if "error" in reply:
                raise CoveyError(Code.IO_ERROR, f"cannot write the index: {reply['error']}")
            on_batch(reply["batch"])
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def _after_crash(labels: list[str], parse: bool) -> list[_Job]:
    """Halving finds the file that a parser cannot survive, which is then read as plain text."""
    if len(labels) > 1:
        return [(labels[: len(labels) // 2], parse), (labels[len(labels) // 2 :], parse)]
    if parse:
        return [(labels, False)]
    raise CoveyError(
        Code.INTERNAL, f"an index worker died on {shown(labels[0])}: see the indexer's log"
    )


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
