"""What the benchmarks share: a throw-away COVEY_HOME, timing and the table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

COVEY = str(Path(sys.executable).with_name("covey"))


@contextmanager
def fresh_home(config: str = "", **variables: str) -> Iterator[Path]:
    """Sets this process's environment, and stops the stack afterwards."""
    saved = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as folder:
        for name in [name for name in os.environ if name.startswith("COVEY_")]:
            del os.environ[name]
        os.environ.update({"COVEY_HOME": folder, "COVEY_EMBEDDINGS": "off"} | variables)
        Path(folder, "config.toml").write_text(config)
        try:
            yield Path(folder)
        finally:
            subprocess.run([COVEY, "down"], capture_output=True)
            os.environ.clear()
            os.environ.update(saved)


def run_time(*command: str | Path, cwd: Path | None = None) -> float:
    started = time.perf_counter()
    done = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return time.perf_counter() - started


async def median_time(action: Callable[[], Awaitable[object]], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        await action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
