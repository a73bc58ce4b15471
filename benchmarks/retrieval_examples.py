"""What the ranker learns from: the rows, and queries made from them and from their sources.

The rows' answers are always source files. Alone they would teach that a doc or a test is never
wanted, so names, headings and lines are also drawn from each project, to be found again.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks.retrieval_rows import Row
from covey_agents.index import terms
from covey_agents.index.chunks import Kind
from covey_agents.index.paths import Role
from covey_agents.index.ranking.evidence import Evidence, gather
from covey_agents.index.ranking.query import parse
from covey_agents.index.ranking.weighting import Floats
from covey_agents.index.view import Passage, TreeIndex

_DRAWN = {Role.SOURCE: 14, Role.TEST: 3, Role.DOC: 4, Role.EXAMPLE: 1, Role.DATA: 1}
_SECONDARY_SHARE = 0.4


class Example(NamedTuple):
    row: Row
    index: TreeIndex
    evidence: Evidence
    file_targets: Floats
    chunk_targets: Floats


def report_words(rows: list[Row]) -> dict[str, float]:
    """The share of bug reports that use a stem, as the median over projects: no project's own
    vocabulary gets in."""
    by_project = defaultdict(list)
    for row in rows:
        if row.kind == "issues":
            by_project[row.package].append(set(parse(row.query).stems))
    large = [reports for reports in by_project.values() if len(reports) >= 10]
    counts = [Counter(stem for report in reports for stem in report) for reports in large]
    shares = {
        stem: np.median([own[stem] / len(all_) for own, all_ in zip(counts, large, strict=True)])
        for stem in sorted(set().union(*counts))
    }
    return {stem: round(float(share), 2) for stem, share in shares.items() if share >= 0.03}


def examples(
    index: TreeIndex, rows: list[Row], common: dict[str, float], draw: bool
) -> Iterator[Example]:
    titles = [
        msgspec.structs.replace(row, query=parse(row.query).title, kind="title")
        for row in rows
        if row.kind == "issues"
    ]
    drawn = list(_drawn(index, rows[0])) if draw else []
    for row, wanted in [*((row, None) for row in rows + titles), *drawn]:
        if evidence := gather(index, parse(row.query), common, index.searchable):
            yield Example(row, index, evidence, *_targets(index, row, wanted, evidence))


def _targets(
    index: TreeIndex, row: Row, wanted: Passage | None, evidence: Evidence
) -> tuple[Floats, Floats]:
    worth = dict.fromkeys(row.secondary_files, _SECONDARY_SHARE) | dict.fromkeys(row.gold_files, 1)
    files = np.array([worth.get(index.path(file), 0) for file in evidence.files], float)
    chunks = np.zeros(len(evidence.chunks))
    for place in np.flatnonzero(files[evidence.owners]):
        own = index.passage(int(evidence.chunks[place]))
        chunks[place] = own == wanted or f"{own.path}::{own.symbol}" in row.gold_symbols
    return files, chunks


def _drawn(index: TreeIndex, like: Row) -> Iterator[tuple[Row, Passage]]:
    chance = random.Random(0)
    for role, count in _DRAWN.items():
        files = sorted(np.flatnonzero(index.searchable & (index.roles == role)), key=index.path)
        for file in chance.sample(files, min(len(files), count)):
            chunk = index.chunk_starts[file] + chance.randrange(index.chunk_counts[file])
            passage = index.passage(int(chunk))
            for query in _queries_for(index, passage, chance):
                yield Row(like.package, like.version, query, [passage.path], kind="drawn"), passage


def _queries_for(index: TreeIndex, passage: Passage, chance: random.Random) -> Iterator[str]:
    name = passage.symbol.rpartition(".")[2]
    if passage.kind is Kind.SECTION and len(terms.words(passage.symbol)) > 1:
        yield passage.symbol
    elif name and index.defining(name) == [passage.path]:
        yield name
    lines = index.text(passage).split("\n")
    if wordy := [line.strip() for line in lines if 6 <= len(terms.words(line)) <= 14]:
        yield chance.choice(wordy)
