"""The goals, which depend on the seed alone, and what must be true of each afterwards."""

import subprocess
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from covey_protocol.facts import Entry, Result, Task
from covey_protocol.outcome import Outcome

FILES, LINES = 20, 40

Step = dict[str, Any]


def make_repository(root: Path) -> Path:
    root.mkdir()
    for number in range(FILES):
        lines = (f"value_{line} = {line}\n" for line in range(LINES))
        (root / f"module_{number}.py").write_text("".join(lines))
    subprocess.run(["git", "init", "-q", root], check=True)
    return root


def plans(seed: int, count: int) -> list[dict[str, Any]]:
    random, shapes = Random(seed), (_chain, _fan, _nested, _edits)
    return [{"steps": shapes[number % len(shapes)](random)} for number in range(count)]


def essence(outcome: Outcome) -> tuple[object, ...]:
    """What no fault may change."""
    return outcome.status, outcome.patch, [(step.id, step.output) for step in outcome.steps]


def results_per_call(log: list[Entry]) -> list[int]:
    results = Counter(entry.fact.key for entry in log if isinstance(entry.fact, Result))
    calls = {entry.fact.key for entry in log if isinstance(entry.fact, Task)}
    return [results[key] for key in calls | results.keys()]


def _step(name: str, capability: str, needs: list[str], **args: Any) -> Step:
    return {"id": name, "capability": capability, "needs": needs, "args": args}


def _nap(random: Random, name: str, needs: list[str], capability: str = "nap") -> Step:
    value = f"${{{needs[0]}}}" if needs else random.randrange(1000)
    return _step(name, capability, needs, seconds=random.uniform(0, 0.3), value=value)


def _chain(random: Random) -> list[Step]:
    return [_nap(random, f"s{n}", [f"s{n - 1}"] if n else []) for n in range(5)]


def _fan(random: Random) -> list[Step]:
    middle = [_nap(random, f"m{n}", ["first"]) for n in range(5)]
    return [_nap(random, "first", []), *middle, _nap(random, "last", [s["id"] for s in middle])]


def _nested(random: Random) -> list[Step]:
    return [_nap(random, "a", [], "nest"), _nap(random, "b", ["a"], "nest")]


def _edits(random: Random) -> list[Step]:
    """Two edits of one file side by side, whose trees must be merged, and then a new file."""
    path, line = f"module_{random.randrange(FILES)}.py", random.randrange(LINES // 2)
    edits = [
        _step(name, "edit_file", ["a"], path=path, old=f"value_{at} = {at}", new=f"{name} = ${{a}}")
        for name, at in (("top", line), ("bottom", line + LINES // 2))
    ]
    note = _step("note", "write_file", ["top", "bottom"], path="NOTE", content="set to ${a}\n")
    return [_nap(random, "a", []), *edits, note]
