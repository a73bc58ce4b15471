"""Fit the ranker's two softmax models to examples."""

from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks.retrieval_examples import Example
from covey_agents.index.ranking.model import Model, Weights, file_inputs
from covey_agents.index.ranking.weighting import Floats, Signals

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
