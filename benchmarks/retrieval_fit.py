"""Fit the ranker's weights, and print its quality on each project when fitted on the others.

Indexes go to COVEY_HOME, so a second run takes seconds.
"""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks import retrieval_rows
from benchmarks.harness import print_table
from benchmarks.retrieval_examples import Example, examples, report_words
from benchmarks.retrieval_rows import Row
from covey_agents.config.load import load_settings
from covey_agents.index.access import Indexes
from covey_agents.index.ranking.model import WEIGHTS_FILE, Model, Weights, file_inputs
from covey_agents.index.ranking.query import parse
from covey_agents.index.ranking.ranker import order
from covey_agents.index.ranking.weighting import Floats, Signals
from covey_agents.index.view import TreeIndex
from covey_agents.indexer.build import Builder
from covey_agents.search.locate import candidates, choose
from covey_agents.search.relevance import Relevance
from covey_agents.workspace.snapshot import take_snapshot

IMPORTANCE = {"issues": 1.0, "short": 2.0, "title": 0.3, "drawn": 0.3}
SHRINKAGE, TIE = 6.0, 2.0
"""The penalties on a weight, and on the gap between a signal's weights for phrases and reports."""
PRIOR = 0.15
"""What a weight shrinks towards: with few rows, signals are best trusted about equally."""
EITHER_SIGN = ("is_", "size", "length")
"""Any other signal is evidence of a match, and may never count against one."""


class Choice(NamedTuple):
    """Candidates, one a row of `inputs`, and how much each should be chosen."""

    inputs: Floats
    targets: Floats

    @classmethod
    def of(cls, example: Example, signals: Signals, targets: Floats) -> "Choice":
        inputs, report = np.array(list(signals.values()), np.float32).T, example.evidence.report
        importance = IMPORTANCE[example.row.kind] / len(example.row.gold_files)
        return cls(
            np.hstack([inputs * (1 - report), inputs * report]),
            targets / targets.sum() * importance,
        )


def softmax_regression(choices: list[Choice], names: list[str]) -> Weights:
    """By Newton's method, with the weights that would turn negative held at zero."""
    inputs = np.vstack([choice.inputs for choice in choices])
    targets = np.concatenate([choice.targets for choice in choices])
    sizes = np.array([len(choice.targets) for choice in choices])
    firsts = np.cumsum(sizes) - sizes
    importance = np.add.reduceat(targets, firsts)
    signed = np.tile([name.startswith(EITHER_SIGN) for name in names], 2)
    penalty = np.kron(
        [[SHRINKAGE + TIE, -TIE], [-TIE, SHRINKAGE + TIE]],
        np.diag(np.where(signed[: len(names)], 0.1, 1)),
    )

    prior = np.where(signed, 0, PRIOR)

    def evaluate(weights: Floats) -> tuple[float, Floats]:
        scores = (inputs @ weights.astype(np.float32)).astype(float)
        scores -= np.maximum.reduceat(scores, firsts).repeat(sizes)
        scores -= np.log(np.add.reduceat(np.exp(scores), firsts)).repeat(sizes)
        loss = (weights - prior) @ penalty @ (weights - prior) / 2 - targets @ scores
        return loss, (np.exp(scores) * importance.repeat(sizes)).astype(np.float32)

    weights = np.zeros(inputs.shape[1])
    loss, expected = evaluate(weights)
    for _ in range(50):
        gradient = (expected - targets).astype(np.float32) @ inputs + penalty @ (weights - prior)
        weighted = inputs * expected[:, None]
        means = np.add.reduceat(weighted, firsts)
        curvature = weighted.T @ inputs - (means.T / importance) @ means + penalty
        free = signed | (weights > 1e-3) | (gradient < 0)
        step = np.zeros_like(weights)
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        before, start = loss, weights
        for halvings in range(12):
            weights = np.maximum(start - step / 2**halvings, np.where(signed, -np.inf, 0))
            loss, expected = evaluate(weights)
            if loss < before:
                break
        if before - loss < 0.01:
            break
    pairs = weights.round(3).reshape(2, -1).T.tolist()
    return {name: (pair[0], pair[1]) for name, pair in zip(names, pairs, strict=True) if any(pair)}


def fit(training: list[Example], common: dict[str, float]) -> Model:
    choices = []
    for each in training:
        if each.chunk_targets.any():
            rivals = each.file_targets[each.evidence.owners] > 0
            signals = {name: own[rivals] for name, own in each.evidence.chunk_signals.items()}
            choices.append(Choice.of(each, signals, each.chunk_targets[rivals]))
    model = Model(softmax_regression(choices, list(signals)), {}, common)

    choices = []
    for each in training:
        if each.file_targets.any():
            signals = file_inputs(each.evidence, model.chunk_scores(each.evidence))
            choices.append(Choice.of(each, signals, each.file_targets))
    return msgspec.structs.replace(model, files=softmax_regression(choices, list(signals)))


def cross_validate(
    everything: list[Example], rows: list[Row]
) -> Iterator[tuple[Row, dict[str, float]]]:
    shortlisted = {id(each.row): each for each in everything}
    for project in dict.fromkeys(row.package for row in rows):
        model = fit([each for each in everything if each.row.package != project], {})
        for row in rows:
            if row.package == project:
                yield row, judge(row, shortlisted.get(id(row)), model)


def judge(row: Row, example: Example | None, model: Model) -> dict[str, float]:
    if example is None:
        return retrieval_rows.measure(row, [], [])
    files = order(example.index, example.evidence, model, 10, per_file=1)
    hits = order(example.index, example.evidence, model, 10)
    symbols = [f"{hit.passage.path}::{hit.passage.symbol}" for hit in hits]
    return retrieval_rows.measure(row, [hit.passage.path for hit in files], symbols)


def report_abstention(indexes: dict[Path, TreeIndex], corpora: dict[Path, list[Row]]) -> None:
    """How often `locate` answers, with the shipped weights. The off-topic list is model-written."""
    off_topic = Path(__file__).with_name("retrieval_off_topic.txt").read_text().splitlines()
    asked = {"off-topic": [(root, q) for root in latest(corpora) for q in off_topic]}
    for root, rows in corpora.items():
        for row in rows:
            asked.setdefault(row.kind, []).append((root, row.query))
    lines: list[list[object]] = []
    for kind, questions in asked.items():
        answered = 0
        for root, question in questions:
            index, query = indexes[root], parse(question)
            answered += bool(
                choose(*candidates(index, query, index.searchable), Relevance(index, query))
            )
        lines.append([kind, len(questions), f"{answered / len(questions):.3f}"])
    print_table(["Questions", "Asked", "Answered by `locate`"], lines)


def latest(corpora: dict[Path, list[Row]]) -> list[Path]:
    """One release of each project."""
    return list({rows[0].package: root for root, rows in corpora.items()}.values())


def index_of(root: Path) -> TreeIndex:
    settings = load_settings(root)
    indexes = Indexes(settings.home)
    tree, _ = take_snapshot(indexes.store, root, settings)
    asyncio.run(Builder(settings.home, indexes.store).build(tree))
    index = indexes.load(tree)
    assert index
    return index


def main() -> None:
    parser = retrieval_rows.parser(__doc__)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    arguments = parser.parse_args()
    corpora = retrieval_rows.load(arguments.rows, arguments.corpora)
    rows = [row for own in corpora.values() for row in own]
    common = report_words(rows)
    indexes = {root: index_of(root) for root in corpora}
    everything = [
        example
        for root, own in corpora.items()
        for example in examples(indexes[root], own, common, draw=root in latest(corpora))
    ]
    retrieval_rows.report(cross_validate(everything, rows))
    if arguments.write:
        encoded = msgspec.json.encode(fit(everything, common))
        WEIGHTS_FILE.write_bytes(encoded.replace(b"],", b"],\n").replace(b"},", b"},\n") + b"\n")
    report_abstention(indexes, corpora)


if __name__ == "__main__":
    main()
