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
from itertools import pairwise
from pathlib import Path

from tests.support.model_server import ModelServer, call
from tests.support.stack import COVEY, Home, git, wait_for

TASK = "Passwords hashed with an old iteration count are not upgraded at login. Fix it."
TURNS = 200
WARM_RUNS = 3
LONGEST_LAUNCH_SECONDS = 300
KEPT = ("PATH", "LANG", "HF_", "SSL_", "COVEY_EMBEDDINGS")
"""Of the caller's environment. No key is among them."""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--aider")
    parser.add_argument("--mini-swe-agent")
    args = parser.parse_args()

    launches = {"Covey": [*COVEY, "run", TASK, "--no-plan", "--json"]}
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

    print("| Launch to first model request | Cold | Warm | Request |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in launches.items():
            repo = copy_of(args.corpus, Path(scratch, name, "repo"))
            home = Home(repo.parent / "covey")
            try:
                runs = [launch(command, repo, home) for _ in range(1 + WARM_RUNS)]
                if name == "Covey":
                    gaps = turn_gaps(repo, home)
            finally:
                home.close()
            (cold, _), warm = runs[0], statistics.median(seconds for seconds, _ in runs[1:])
            print(f"| {name} | {cold:.2f} s | {warm:.2f} s | {runs[-1][1]:,} characters |")

    print("\n| Own time for a turn with `read_file` | Median | 95th percentile |\n|---|---|---|")
    for first, last in ((1, 20), (91, 110), (181, TURNS), (1, TURNS)):
        some = gaps[first - 1 : last]
        median, high = statistics.median(some), statistics.quantiles(some, n=20)[-1]
        print(f"| Turns {first}-{last} | {median * 1000:.1f} ms | {high * 1000:.1f} ms |")


def copy_of(corpus, repo):
    shutil.copytree(corpus, repo, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Corpus"]):
        git(repo, *command)
    return repo


def launch(command, repo, home):
    """The seconds until the first request, and the characters in its messages."""
    arrivals = []

    def reply(request):
        arrivals.append((time.perf_counter(), len(request.text)))
        return "Nothing to change."

    with ModelServer(reply) as model:
        peers = {"OPENAI_API_BASE": model.url, "OPENAI_API_KEY": "none", "MSWEA_CONFIGURED": "1"}
        peers["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        kept = {name: value for name, value in os.environ.items() if name.startswith(KEPT)}
        env = kept | peers | model.env | home.env | {"HOME": str(repo.parent)}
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


def turn_gaps(repo, home):
    """From one request to the next, so the mock's own parsing is included."""
    paths = [path for path in git(repo, "ls-files").splitlines() if (repo / path).is_file()]
    paths = [path for path in paths if 500 < (repo / path).stat().st_size < 1500]
    arrivals = []

    def reply(_):
        arrivals.append(time.perf_counter())
        turn = len(arrivals)
        return "Done." if turn > TURNS else call("read_file", path=paths[turn % len(paths)])

    (home.path / "config.toml").write_text(f"[budget]\nturns = {TURNS + 1}\ntokens = 100_000_000\n")
    with ModelServer(reply) as model:
        outcome = home("run", TASK, "--no-plan", "--json", cwd=repo, env=model.env).json
    if len(arrivals) <= TURNS:
        raise SystemExit(f"the step ended after {len(arrivals)} turns: {outcome['error']}")
    return [after - before for before, after in pairwise(arrivals)]


if __name__ == "__main__":
    main()
