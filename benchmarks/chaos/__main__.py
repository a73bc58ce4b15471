"""Runs goals under faults, on one server or on three replicas in network namespaces."""

import argparse
import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.chaos import network
from benchmarks.chaos.trial import Report, run_trial
from benchmarks.harness import print_table
from covey.cluster.roster import Node
from tests.support.cluster import free_port


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--goals", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replicas", type=int, choices=(1, 3), default=1)
    parser.add_argument("--kills", type=int, default=5, help="timed restarts of a killed step")
    options = parser.parse_args()
    if options.replicas == 1:
        nodes = [Node("127.0.0.1", free_port())]
    elif network.is_isolated():
        network.build()
        nodes = [Node.parse(host) for host in network.HOSTS]
    else:
        return network.isolated(sys.argv[1:])
    path = Path(tempfile.mkdtemp(prefix="covey-chaos-"))
    print(f"The logs are in {path}, and stay there if the trial fails.", file=sys.stderr)
    report = asyncio.run(run_trial(path, nodes, options.goals, options.seed, options.kills))
    print_table([f"Replicas: {options.replicas}, seed {options.seed}", ""], _rows(report))
    if report.passed:
        shutil.rmtree(path)
        return 0
    print(*report.stuck[:10], *report.different[:10], sep="\n", file=sys.stderr)
    return 1


def _rows(report: Report) -> list[list[object]]:
    calls = report.results_per_call
    return [
        ["Faults", ", ".join(f"{name} {count}" for name, count in sorted(report.faults.items()))],
        ["Goals (with a patch)", f"{report.goals} ({report.patches})"],
        ["Lost or stuck", len(report.stuck)],
        ["Status, outputs or patch unlike the calm run's", len(report.different)],
        ["Calls with exactly one recorded result", f"{calls[1]} of {calls.total()}"],
        ["Plug-in calls that ran more than once", f"{report.repeated_naps} of {report.naps}"],
        ["Slowest restart of a killed step", f"{max(report.restart_seconds, default=0):.2f} s"],
    ]


sys.exit(main())
