"""A cross-encoder's second opinion on the best hits, for those who configure one."""

import asyncio
import math
import os
from functools import partial

from covey_agents.config.settings import Settings
from covey_agents.index.ranking.ranker import Ranked
from covey_agents.index.vectors.child import Child
from covey_agents.index.vectors.signal import opening
from covey_agents.index.vectors.workbench import Workbench
from covey_agents.index.view import Passage, TreeIndex
from covey_bus.context import Context
from covey_protocol.errors import CoveyError

DEPTH = 20
MOST_CHARACTERS = 800
WEIGHT = 0.3
"""Of the cross-encoder's logit, beside the ranker's."""


class Reranker:
    def __init__(self, settings: Settings) -> None:
        self._model = settings.knowledge.reranker
        self._child = Child(partial(Workbench, settings, os.cpu_count() or 1))

    async def __call__(
        self, ctx: Context, index: TreeIndex, query: str, ranked: list[Ranked]
    ) -> list[Ranked]:
        if self._model is None or len(ranked) < 2:
            return ranked
        texts = [text_of(index, each.passage) for each in ranked[:DEPTH]]
        try:
            scoring = self._child.call(Workbench.rerank, self._model, opening(query), texts)
            return reordered(ranked, await asyncio.shield(scoring))
        except CoveyError as error:
            if self._model:
                self._model = None
                ctx.progress(f"note: searching without reranking until the next start: {error}")
            return ranked


def text_of(index: TreeIndex, passage: Passage) -> str:
    code = " ".join(index.text(passage).split())
    return f"{passage.path} {passage.symbol}: {code}"[:MOST_CHARACTERS]


def reordered(ranked: list[Ranked], logits: list[float], weight: float = WEIGHT) -> list[Ranked]:
    """The hits change places, and each place keeps its score."""
    merit = [math.log(r.score + 1e-30) + weight * x for r, x in zip(ranked, logits, strict=False)]
    order = sorted(range(len(merit)), key=lambda place: -merit[place])
    moved = [ranked[old]._replace(score=ranked[new].score) for new, old in enumerate(order)]
    return moved + ranked[len(moved) :]
