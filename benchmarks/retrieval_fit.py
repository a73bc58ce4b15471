"""Fit the ranker's weights, and print its quality on each project when fitted on the others.

Indexes go to COVEY_HOME, so a second run takes seconds.
"""

import asyncio
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec

from benchmarks import retrieval_rows
from benchmarks.harness import print_table
from benchmarks.retrieval_examples import examples, report_words
from benchmarks.retrieval_learning import fit
from benchmarks.retrieval_rows import Row
from covey_agents.config.load import load_settings
from covey_agents.index.access import Indexes
from covey_agents.index.ranking.model import WEIGHTS_FILE, Model
from covey_agents.index.ranking.query import parse
from covey_agents.index.ranking.ranker import Ranked, rank
from covey_agents.index.view import TreeIndex
from covey_agents.indexer.build import Builder
from covey_agents.search.locate import candidates, choose
from covey_agents.search.relevance import Relevance
from covey_agents.workspace.snapshot import take_snapshot


class Training:
    """The releases' indexes, and the examples made from them."""

    def __init__(self, corpora: dict[Path, list[Row]]) -> None:
        self.indexes = {root: index_of(root) for root in corpora}
        self._common = report_words([row for own in corpora.values() for row in own])
        self._examples = [
            example
            for root, own in corpora.items()
            for example in examples(self.indexes[root], own, self._common, root in latest(corpora))
        ]
        self.model_without = cache(self._fit)

    def _fit(self, project: str | None) -> Model:
        return fit([each for each in self._examples if each.row.package != project], self._common)


def search(
    index: TreeIndex, row: Row, model: Model, bonuses: Mapping[int, float] = {}
) -> list[list[Ranked]]:
    """The best ten files, and the best ten hits."""
    query = parse(row.query)
    return [rank(index, query, 10, most, bonuses=bonuses, model=model) for most in (1, None)]


def judge(row: Row, files: list[Ranked], hits: list[Ranked]) -> dict[str, float]:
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
            best = candidates(index, query, index.searchable)
            answered += bool(choose(*best, Relevance(index, query, index.searchable)))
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
    training = Training(corpora)
    retrieval_rows.report(
        (row, judge(row, *search(training.indexes[root], row, training.model_without(row.package))))
        for root, rows in corpora.items()
        for row in rows
    )
    if arguments.write:
        encoded = msgspec.json.encode(training.model_without(None))
        WEIGHTS_FILE.write_bytes(encoded.replace(b"],", b"],\n").replace(b"},", b"},\n") + b"\n")
    report_abstention(training.indexes, corpora)


if __name__ == "__main__":
    main()
