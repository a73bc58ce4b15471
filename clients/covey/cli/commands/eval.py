"""Run fixtures against hidden checks, and report pass rate, cost and time."""

from collections import Counter
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

import click

from covey.cli.output import one_line, say, show, show_json, show_table
from covey.cli.subcommand import subcommand
from covey.cli.summaries import duration
from covey.evaluation import fixture, swebench
from covey.evaluation.results import Report, Run, Tally, report_of
from covey.evaluation.runner import Evaluation
from covey_protocol.errors import Code, CoveyError
from covey_protocol.typed import did_you_mean

HEADER = ["MODEL", "FIXTURE", "PASSED", "RATE", "TURNS", "TOKENS", "COST", "MEDIAN TIME"]
PATH = click.Path(path_type=Path)


@subcommand
@click.argument("place", metavar="[DIR|FILE]", required=False, type=PATH)
@click.option("--runs", "-n", type=click.IntRange(1, 1000), default=1, help="Runs of each fixture.")
@click.option("--jobs", "-j", type=click.IntRange(1, 64), default=2, help="Goals at a time.")
@click.option("--model", "models", multiple=True, help="A model to compare; may be repeated.")
@click.option("--only", multiple=True, metavar="PATTERN", help="Only fixtures with such a name.")
@click.option("--predictions", type=PATH, help="Write SWE-bench's predictions to this new file.")
@click.option("--clones", type=PATH, help="A folder of the SWE-bench repositories' clones.")
async def command(
    as_json: bool,
    place: Path | None,
    runs: int,
    jobs: int,
    models: tuple[str, ...],
    only: tuple[str, ...],
    predictions: Path | None,
    clones: Path | None,
) -> int:
    if place and swebench.holds_instances(place):
        fixtures, predictions = (
            swebench.load(place, clones),
            predictions or Path("predictions.jsonl"),
        )
    else:
        fixtures = fixture.load(place or fixture.SHIPPED)
    fixtures = _chosen(fixtures, only)
    if predictions and (runs > 1 or len(models) > 1):
        raise click.UsageError("a predictions file holds one run of one model")

    def on_run(run: Run) -> None:
        reason = f" ({run.reason})" if run.reason else ""
        say(
            one_line(
                f"{run.fixture} #{run.number}, {run.model}: {run.status}{reason} {run.goal or ''}"
            )
        )
        if written and run.status not in ("error", "skipped"):
            written.write(swebench.prediction(run))

    evaluation = Evaluation(models, jobs, on_run)
    with ExitStack() as stack:
        written = stack.enter_context(_create(predictions)) if predictions else None
        report = report_of(await evaluation.run(fixtures, runs))
    if as_json:
        show_json(report)
    else:
        _show(report)
    if predictions:
        say(f"The predictions are in {predictions}.")
    return int(any(run.status == "error" for run in report.runs))


def _chosen(fixtures: list[fixture.Fixture], patterns: tuple[str, ...]) -> list[fixture.Fixture]:
    names = [each.name for each in fixtures]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            hint = did_you_mean(pattern, names)
            raise CoveyError(Code.INVALID_INPUT, f"no fixture matches '{pattern}'{hint}")
    return [f for f in fixtures if any(fnmatchcase(f.name, p) for p in patterns or ("*",))]


def _create(path: Path) -> BinaryIO:
    """Unbuffered, so that an evaluation that is cut short keeps what it has paid for."""
    if path.exists() and path.stat().st_size:
        raise CoveyError(Code.INVALID_INPUT, f"{path} exists: remove it, or name another file")
    return path.open("wb", buffering=0)


def _show(report: Report) -> None:
    show_table(HEADER, [_row(tally) for tally in (*report.fixtures, *report.models)])
    others = Counter(run.status for run in report.runs if run.status not in ("passed", "failed"))
    if others:
        show(f"\nIn no pass rate: {', '.join(f'{n} {status}' for status, n in others.items())}.")


def _row(tally: Tally) -> list[str]:
    usage = tally.usage
    return [
        tally.model,
        tally.fixture or "(all)",
        f"{tally.passed}/{tally.graded}",
        "-" if tally.pass_rate is None else f"{tally.pass_rate:.0%}",
        f"{usage.turns:,}",
        f"{usage.input_tokens + usage.output_tokens:,}",
        f"${usage.dollars:.4f}",
        duration(tally.median_seconds),
    ]
