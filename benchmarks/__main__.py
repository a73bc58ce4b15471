"""Runs the benchmarks one after another, and prints the tables of docs/performance.md.

Leave the machine alone meanwhile. A peer that is not named is left out of its table.
"""

import argparse
import subprocess
import sys

QUESTION, SYMBOL = "where are passwords hashed and verified?", "get_random_string"


def passed(options: argparse.Namespace, *names: str) -> list[str]:
    values = {name: getattr(options, name.replace("-", "_")) for name in names}
    return [f"--{name}={value}" for name, value in values.items() if value]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("django", help="Django 5.2, unpacked")
    parser.add_argument("rows", help="the folder of issues.jsonl and short.jsonl")
    parser.add_argument("--other", action="append", default=[], help="one more FOLDER=FUNCTION")
    parser.add_argument("--only", action="append", help="run just this benchmark")
    parser.add_argument("--semble", help="a Python that has semble installed")
    parser.add_argument("--semble-model", help="a folder, in place of semble's default model")
    parser.add_argument("--aider", help="its program")
    parser.add_argument("--mini-swe-agent", help="its program")
    parser.add_argument("--peer", action="append", default=[], help="see benchmarks/runtime.py")
    options = parser.parse_args()
    django, rows = options.django, options.rows
    benchmarks = {
        "commands": [django, QUESTION, SYMBOL],
        "interfaces": [f"{django}={SYMBOL}", *options.other],
        "retrieval_speed": [rows, django, "--scale=10", *passed(options, "semble", "semble-model")],
        "vectors": [rows, django, "--most=2000"],
        "workspace": [django],
        "sandbox": [django],
        "reasoning": [django, *passed(options, "aider", "mini-swe-agent")],
        "runtime": [f"--peer={peer}" for peer in options.peer],
        "mcp": [django],
        "web": [],
    }
    failed = 0
    for name in options.only or benchmarks:
        print(f"## {name}\n", flush=True)
        failed |= subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *benchmarks[name]])
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
