"""Times snapshots, the file tools, apply and undo.

    python -m benchmarks.workspace CORPUS...

Each corpus is copied first, and must hold at least 100 Python files.
"""

import asyncio
import itertools
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import fresh_home, median_time, print_table
from covey import Client
from covey.patches import Patch
from covey_agents.config.load import load_settings
from covey_agents.workspace.snapshot import take_snapshot
from covey_agents.workspace.store import Store

PATCHED_FILES = 100


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def snapshots(root: Path) -> dict[str, float]:
    settings = load_settings(root)

    def snapshot(first: Callable[[], object] = lambda: None) -> float:
        first()
        return timed(lambda: take_snapshot(Store.at(settings.home), root, settings))

    def median(first: Callable[[], object]) -> float:
        return statistics.median(snapshot(first) for _ in range(5))

    numbers, scratch = itertools.count(), root / "scratch.txt"
    times = {"first snapshot": snapshot()}
    times["snapshot, a file added"] = median(lambda: (root / f"new{next(numbers)}").touch())
    snapshot(scratch.touch)
    snapshot(lambda: time.sleep(0.1))
    times["snapshot, a file edited"] = median(lambda: scratch.write_text(str(next(numbers))))
    snapshot(lambda: time.sleep(0.1))
    return times | {"snapshot, unchanged": median(lambda: None)}


async def tools(root: Path) -> dict[str, float]:
    async with Client(root) as covey:
        await covey.refresh()
        assert covey.tree
        store, base, numbers = covey.trees.store, covey.tree, itertools.count()
        sizes = {p: store.size(e.id) for p, e in store.files(base).items() if p.endswith(".py")}
        by_size = sorted((path for path in sizes if sizes[path] > 200), key=sizes.__getitem__)
        times = {"grep": await median_time(lambda: covey.call("grep", pattern=r"def \w+_zz\("), 5)}
        times["list_files"] = await median_time(lambda: covey.call("list_files"), 5)
        for label, share in (("median", 0.5), ("99th-percentile", 0.99)):
            path = by_size[int(len(by_size) * share)]
            old = store.read(base, path).decode()[:200]

            async def read(path: str = path) -> None:
                await covey.call("read_file", path=path)

            async def edit(path: str = path, old: str = old) -> None:
                await covey.call("edit_file", path=path, old=old, new=f"# {next(numbers)}\n{old}")

            times[f"read_file, {label} file"] = await median_time(read, 50)
            times[f"edit_file, {label} file"] = await median_time(edit, 50)
    paths = by_size[:: len(by_size) // PATCHED_FILES][:PATCHED_FILES]
    final = store.write(base, {path: b"# new\n" + store.read(base, path) for path in paths})
    patch = Patch(store, root, "benchmark", base, final)
    applies, undos = zip(*((timed(patch.apply), timed(patch.undo)) for _ in range(5)), strict=True)
    times[f"apply, {PATCHED_FILES} files"] = statistics.median(applies)
    return times | {f"undo, {PATCHED_FILES} files": statistics.median(undos)}


def measure(corpus: Path) -> dict[str, float]:
    with fresh_home(), tempfile.TemporaryDirectory() as folder:
        root = Path(shutil.copytree(corpus, Path(folder, corpus.name), symlinks=True)).resolve()
        return snapshots(root) | asyncio.run(tools(root))


def main(corpora: list[Path]) -> None:
    if not corpora:
        sys.exit(__doc__)
    results = [measure(corpus) for corpus in corpora]
    rows: list[list[object]] = [
        [name, *(f"{times[name] * 1000:.1f} ms" for times in results)] for name in results[0]
    ]
    print_table(["Workspace", *(corpus.name for corpus in corpora)], rows)


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
