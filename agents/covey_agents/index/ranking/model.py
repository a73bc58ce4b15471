"""The fitted part of the ranker. `python -m benchmarks.retrieval_fit` writes its weights."""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from covey_agents.index.ranking.evidence import Evidence
from covey_agents.index.ranking.weighting import Floats, Signals

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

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
    """A file's own signals, and the best of its chunks'."""
    names = [name for name in evidence.chunk_signals if name not in _OF_SHAPE]
    best = evidence.best_of_each_file(np.array([evidence.chunk_signals[name] for name in names]))
    top = chunk_scores.max()
    mass = np.add.reduceat(np.exp(np.maximum(chunk_scores - top, -30)), evidence.firsts)
    return (
        evidence.file_signals
        | {f"chunk_{name}": values for name, values in zip(names, best, strict=True)}
        | {
            "best_chunk": (evidence.best_of_each_file(chunk_scores) - top) / 5,
            "all_chunks": np.log(mass) / 5,
        }
    )


_OF_SHAPE = ("length", "is_function", "is_class", "is_text")


def _score(signals: Signals, weights: Weights, report: float) -> Floats:
    mixed = np.array(list(weights.values())) @ [1 - report, report]
    scores: Floats = np.einsum("i,ij", mixed, np.array([signals[name] for name in weights]))
    return scores
