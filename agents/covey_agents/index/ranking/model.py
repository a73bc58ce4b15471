"""The fitted part of the ranker. `python -m benchmarks.retrieval_fit` writes its weights."""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from covey_agents.index.ranking.evidence import Evidence, standing
from covey_agents.index.ranking.weighting import Floats, Signals, scaled

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_OF_SHAPE = ("length", "is_function", "is_class", "is_text")
"""These choose among a file's chunks, and say nothing of the file."""

Weights = dict[str, tuple[float, float]]
"""Each signal's weight for a phrase, and for a bug report."""


class Model(msgspec.Struct, frozen=True):
    """Two softmax rankers: of the chunks in a file, and of the files."""

    chunks: Weights
    files: Weights
    report_words: dict[str, float]

    def chunk_scores(self, evidence: Evidence) -> Floats:
        return _score(evidence.chunk_signals, self.chunks, evidence.report)

    def file_scores(self, evidence: Evidence, chunk_scores: Floats) -> Floats:
        return _score(file_inputs(evidence, chunk_scores), self.files, evidence.report)


@cache
def fitted() -> Model:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=Model)


def file_inputs(evidence: Evidence, chunk_scores: Floats) -> Signals:
    """A file's own signals, and what its chunks add up to."""
    chunks, best_of = evidence.chunk_signals, evidence.best_of_each_file
    names = [name for name in chunks if name not in _OF_SHAPE]
    best = dict(zip(names, best_of(np.array([chunks[name] for name in names])), strict=True))
    behind = chunk_scores - chunk_scores.max()
    mass = np.log(np.add.reduceat(np.exp(np.maximum(behind, -30)), evidence.firsts))
    covering = np.add.reduceat(chunks["covers_title"] ** 3, evidence.firsts)
    return {
        **evidence.file_signals,
        **{f"chunk_{name}": values for name, values in best.items()},
        "best_chunk": best_of(behind) / 5,
        "best_function": best_of(chunks["text"] * chunks["is_function"]),
        "all_chunks": mass / 5,
        "covering_chunks": scaled(np.log1p(covering)),
        "chunks_place": standing(mass, evidence.main),
        "title_place": standing(best["text_title"], evidence.main),
        # A test or a doc is wanted mostly when the query is a piece of it.
        "is_quoted_aside": best["quoted"] * ~evidence.main,
    }


def _score(signals: Signals, weights: Weights, report: float) -> Floats:
    mixed = np.array(list(weights.values())) @ [1 - report, report]
    scores: Floats = np.einsum("i,ij", mixed, np.array([signals[name] for name in weights]))
    return scores
