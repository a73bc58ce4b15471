"""Covey's own time around a model, against an instant mock.

    python -m benchmarks.reasoning DJANGO [--aider PROGRAM] [--mini-swe-agent PROGRAM]

Each tool gets a fresh copy of the corpus, as a git repository, and an empty home. "Cold" is its
first launch there, and "warm" the median of the next ones.
"""

import argparse
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.harness import COVEY, fresh_home, print_table, run_time
from tests.support.model_server import ModelServer, call
from tests.support.stack import git, wait_for

TASK = "Passwords hashed with an old iteration count are not upgraded at login. Fix it."
TURNS = 200
BUDGET = f"[budget]\nturns = {TURNS + 1}\ntokens = 100_000_000\n"
WARM_RUNS = 3
LONGEST_LAUNCH_SECONDS = 300
KEPT = ("PATH", "LANG", "HF_", "SSL_", "COVEY_")
"""Of the caller's environment. No key is among them."""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--aider")
    parser.add_argument("--mini-swe-agent")
    args = parser.parse_args()

    launches = {"Covey": [COVEY, "run", TASK, "--no-plan", "--json"]}
    if args.aider:
        quiet = ["--yes-always", "--no-check-update", "--no-analytics", "--no-show-model-warnings"]
        launches["Aider"] = [args.aider, "--model", "openai/gpt-4o", *quiet, "--message", TASK]
    if args.mini_swe_agent:
        unattended = ["--yolo", "--exit-immediately"]
        launches["mini-swe-agent"] = [
            args.mini_swe_agent,
            "-m",
            "openai/gpt-4o",
            *unattended,
            "-t",
            TASK,
        ]

    rows = []
    for name, command in launches.items():
        with tempfile.TemporaryDirectory() as scratch, fresh_home(BUDGET):
            repo = copy_of(args.corpus, Path(scratch, "repo"))
            (cold, size), *warm = [launch(command, repo) for _ in range(1 + WARM_RUNS)]
            warm_seconds = statistics.median(seconds for seconds, _ in warm)
            rows.append([name, f"{cold:.2f} s", f"{warm_seconds:.2f} s", f"{size:,}"])
            if name == "Covey":
                gaps = turn_gaps(repo)
    print_table(["Launch to first model request", "Cold", "Warm", "Characters sent"], rows)

    rows = []
    for first, last in ((1, 20), (91, 110), (181, TURNS), (1, TURNS)):
        some = [gap * 1000 for gap in gaps[first - 1 : last]]
        median, high = statistics.median(some), statistics.quantiles(some, n=20)[-1]
        rows.append([f"Turns {first}-{last}", f"{median:.1f} ms", f"{high:.1f} ms"])
    print_table(["Own time for a turn with `read_file`", "Median", "95th percentile"], rows)


def copy_of(corpus, repo):
    shutil.copytree(corpus, repo, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Corpus"]):
        # So large a commit makes git repack, which would otherwise run on during the launch.
        git(repo, "-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false", *command)
    os.sync()
    return repo


def launch(command, repo):
    """The seconds until the first request, and the characters in its messages."""
    arrivals = []

    def reply(request):
        arrivals.append((time.perf_counter(), len(request.text)))
        return "Nothing to change."

    with ModelServer(reply) as model:
        peers = {"OPENAI_API_BASE": model.url, "OPENAI_API_KEY": "none", "MSWEA_CONFIGURED": "1"}
        peers["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        kept = {name: value for name, value in os.environ.items() if name.startswith(KEPT)}
        env = kept | peers | model.env | {"HOME": str(repo.parent)}
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=repo, env=env, start_new_session=True, **silent)
        try:
            wait_for(lambda: arrivals or process.poll() is not None, LONGEST_LAUNCH_SECONDS)
            with suppress(subprocess.TimeoutExpired):  # a peer may keep asking for a command
                process.wait(10)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if not arrivals:
        raise SystemExit(f"{command[0]} ended without asking the model")
    return arrivals[0][0] - started, arrivals[0][1]


def turn_gaps(repo):
    """From each reply to the next request's last byte, which leaves out the mock's parsing."""
    paths = [path for path in git(repo, "ls-files").splitlines() if (repo / path).is_file()]
    paths = [path for path in paths if 500 < (repo / path).stat().st_size < 1500]
    replied = []

    def reply(_):
        replied.append(time.perf_counter())
        turn = len(replied)
        return "Done." if turn > TURNS else call("read_file", path=paths[turn % len(paths)])

    with ModelServer(reply) as model:
        os.environ.update(model.env)
        run_time(COVEY, "run", TASK, "--no-plan", cwd=repo)
    return [after.arrived - at for at, after in zip(replied, model.requests[1:], strict=False)]


if __name__ == "__main__":
    main()
