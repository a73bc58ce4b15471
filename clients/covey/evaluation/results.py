"""What an evaluation measured."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import Literal

from msgspec import Struct, field

from covey_protocol.budget import Usage

Status = Literal["passed", "failed", "ungraded", "skipped", "error"]


class Run(Struct, kw_only=True):
    fixture: str
    model: str
    number: int
    status: Status
    """`error` says nothing of the model's skill, so it counts in no pass rate."""
    reason: str = ""
    goal: str | None = None
    """The id that `covey show` takes."""
    verified: bool = False
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0
    patch: str = ""


class Tally(Struct, frozen=True):
    model: str
    fixture: str | None
    runs: int
    passed: int
    graded: int
    pass_rate: float | None
    usage: Usage
    seconds: float
    median_seconds: float


class Report(Struct, frozen=True):
    models: list[Tally]
    fixtures: list[Tally]
    runs: list[Run]


def report_of(runs: Sequence[Run]) -> Report:
    return Report(
        _tallies(runs, lambda run: (run.model, None)),
        _tallies(runs, lambda run: (run.model, run.fixture)),
        list(runs),
    )


def _tallies(runs: Sequence[Run], key: Callable[[Run], tuple[str, str | None]]) -> list[Tally]:
    groups: dict[tuple[str, str | None], list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return [_tally(model, fixture, group) for (model, fixture), group in groups.items()]


def _tally(model: str, fixture: str | None, runs: list[Run]) -> Tally:
    passed = sum(run.status == "passed" for run in runs)
    graded = passed + sum(run.status == "failed" for run in runs)
    times = [run.seconds for run in runs if run.goal] or [0.0]
    return Tally(
        model=model,
        fixture=fixture,
        runs=len(runs),
        passed=passed,
        graded=graded,
        pass_rate=passed / graded if graded else None,
        usage=sum((run.usage for run in runs), Usage()),
        seconds=round(sum(times), 3),
        median_seconds=round(median(times), 3),
    )
