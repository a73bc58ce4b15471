"""How similarity and a cross-encoder change the ranking, at several weights and degrees of fill.

Each project is ranked with weights fitted on the others. A line marked `held out` also gives it
the weight of similarity that did best on them. Indexes and vectors go to COVEY_HOME, so a second
run embeds nothing.
"""

import shelve
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from benchmarks import retrieval_rows
from benchmarks.harness import print_table
from benchmarks.retrieval_fit import Training, judge, search
from benchmarks.retrieval_rows import METRICS, Row
from covey_agents.config.load import load_settings
from covey_agents.index.ranking.model import Model
from covey_agents.index.vectors import signal
from covey_agents.index.vectors.cards import Card
from covey_agents.index.vectors.deck import cards_of
from covey_agents.index.vectors.workbench import Workbench
from covey_agents.index.view import TreeIndex
from covey_agents.search import reranking
from covey_agents.workspace.store import Store

SIMILARITY_WEIGHTS = (2, 4, 8)
RERANKER_WEIGHTS = (0.1, 0.3, 1, 1000)
BASELINE = ("no vectors", 0)

Scores = dict[str, float]
Variant = tuple[str, float]
Results = dict[Variant, list[tuple[Row, Scores]]]
Encode = Callable[[Sequence[str]], NDArray[np.float32]]


def with_similarity(
    index: TreeIndex, rows: list[Row], model: Model, cards: list[Card], encode: Encode
) -> Iterator[tuple[Variant, Row, Scores]]:
    vectors, sorts = encode([card.text for card in cards]), np.array([card.sort for card in cards])
    burst = min(load_settings().knowledge.background_texts, len(cards) // 4)
    fills = {"first part": burst, "half": len(cards) // 2, "full": len(cards)}
    for row, query in zip(rows, encode([signal.opening(row.query) for row in rows]), strict=True):
        yield BASELINE, row, judge(row, *search(index, row, model))
        cosines = vectors @ query
        for fill, count in fills.items():
            nearest = np.argsort(-cosines[:count])
            found = [
                [(cards[n].payload, float(cosines[n])) for n in own[: signal.NEIGHBOURS]]
                for own in (nearest[sorts[nearest] == sort] for sort in ("code", "prose"))
            ]
            for weight in SIMILARITY_WEIGHTS:
                bonuses = signal.bonuses(index, found, weight)
                yield (fill, weight), row, judge(row, *search(index, row, model, bonuses))


def with_reranker(
    index: TreeIndex, rows: list[Row], model: Model, reranker: str, workbench: Workbench
) -> Iterator[tuple[Variant, Row, Scores]]:
    logit = cache(lambda query, text: workbench.rerank(reranker, signal.opening(query), [text])[0])
    for row in rows:
        lists = search(index, row, model)
        yield BASELINE, row, judge(row, *lists)
        logits = [[logit(row.query, reranking.text_of(index, r.passage)) for r in x] for x in lists]
        for weight in RERANKER_WEIGHTS:
            files, hits = map(reranking.reordered, lists, logits, [weight] * 2)
            yield ("reranked", weight), row, judge(row, files, hits)


def held_out(results: Results, name: str) -> list[tuple[Row, Scores]]:
    options = [own for variant, own in results.items() if variant[0] == name]

    @cache
    def best(project: str) -> list[tuple[Row, Scores]]:
        def merit(option: list[tuple[Row, Scores]]) -> float:
            return sum(sum(s.values()) for r, s in option if r.package != project)

        return max(options, key=merit)

    return [best(row.package)[n] for n, (row, _) in enumerate(results[BASELINE])]


def line(title: str, results: list[tuple[Row, Scores]]) -> list[object]:
    columns = ([scores[metric] for _, scores in results if metric in scores] for metric in METRICS)
    return [title, *(f"{statistics.mean(column):.3f}" if column else "" for column in columns)]


def main() -> None:
    parser = retrieval_rows.parser(__doc__)
    parser.add_argument("--skip", nargs="*", default=[], metavar="PROJECT")
    parser.add_argument("--most", type=int, help="texts of one release to embed [default: all]")
    parser.add_argument("--reranker", help="measure this cross-encoder instead of similarity")
    arguments = parser.parse_args()
    settings = load_settings()
    store, workbench = Store.at(settings.home), Workbench(settings)
    corpora = retrieval_rows.load(arguments.rows, arguments.corpora)
    training = Training(corpora)
    results: Results = defaultdict(list)
    with shelve.open(str(settings.home / "benchmark-vectors")) as kept:

        def encode(texts: Sequence[str]) -> NDArray[np.float32]:
            for text in (text for text in texts if text not in kept):
                kept[text] = np.float16(workbench.encode(settings.knowledge.embeddings, [text])[0])
            return np.array([kept[text] for text in texts], np.float32)

        for root, rows in corpora.items():
            if rows[0].package in arguments.skip:
                continue
            index, model = training.indexes[root], training.model_without(rows[0].package)
            if arguments.reranker:
                measured = with_reranker(index, rows, model, arguments.reranker, workbench)
            else:
                cards = list(islice(cards_of(store, index.tree, None, {}), arguments.most))
                measured = with_similarity(index, rows, model, cards, encode)
            for variant, row, scores in measured:
                results[variant].append((row, scores))
    lines = [line(f"{name}, weight {weight}", own) for (name, weight), own in results.items()]
    names = dict.fromkeys(name for name, weight in results if weight)
    lines += [line(f"{name}, held out", held_out(results, name)) for name in names]
    print_table([f"{len(results[BASELINE])} rows", *METRICS], lines)


if __name__ == "__main__":
    main()
