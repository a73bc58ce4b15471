"""Whole `covey` processes, and what the stack holds once idle.

python -m benchmarks.commands REPOSITORY QUESTION SYMBOL
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

from benchmarks.harness import COVEY, fresh_home, print_table, run_time

REPEATS = 9
SETTLE_SECONDS, IDLE_SECONDS = 15, 20


def stack_processes():
    cards = json.loads(subprocess.check_output([COVEY, "agents", "--json"]))
    supervisor = psutil.Process(cards[0]["pid"]).parent()
    return [supervisor, *supervisor.children(recursive=True)]


def idle_use():
    time.sleep(SETTLE_SECONDS)
    processes = stack_processes()
    before = sum(sum(p.cpu_times()[:2]) for p in processes)
    time.sleep(IDLE_SECONDS)
    share = (sum(sum(p.cpu_times()[:2]) for p in processes) - before) / IDLE_SECONDS
    memory = [p.memory_full_info() for p in processes]
    resident, own = (sum(getattr(m, kind) for m in memory) >> 20 for kind in ("rss", "pss"))
    return f"{resident} MB RSS ({own} MB PSS) in {len(processes)} processes, {share:.1%} of a core"


def main(repo: Path, question: str, symbol: str):
    commands = {
        "covey --help": ["--help"],
        "covey ask, no model": ["ask", question],
        "covey search": ["search", question],
        "covey graph callers": ["graph", "callers", symbol],
        "covey run, a rename": ["run", f"rename {symbol} to {symbol}_renamed"],
        "covey goals": ["goals"],
    }
    with fresh_home():
        cold = run_time(COVEY, "ask", question, cwd=repo)
        rows = [["covey ask, from an empty `COVEY_HOME`", f"{cold:.2f} s"]]
        for name, words in commands.items():
            times = [run_time(COVEY, *words, cwd=repo) for _ in range(REPEATS)]
            rows.append([name, f"{statistics.median(times):.2f} s"])
        rows.append(["The idle stack afterwards", idle_use()])
    print_table([f"Whole process, on {repo.name}", "Median"], rows)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *sys.argv[2:])
