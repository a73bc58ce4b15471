"""Whether a passage matches a question well enough to be offered as its answer.

`benchmarks/retrieval_fit.py` prints how these thresholds treat real and off-topic questions.
"""

import numpy as np
from numpy.typing import NDArray

from covey_agents.index import terms
from covey_agents.index.paths import Role
from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.ranker import Ranked
from covey_agents.index.ranking.stop_words import STOP_WORDS
from covey_agents.index.segment import Field
from covey_agents.index.view import TreeIndex

_LEAST_FOR_SOURCE = 0.45
_LEAST_FOR_OTHERS = 0.7
"""Tests, docs and data use words from every walk of life."""
_WIDE_VOCABULARY_CHUNKS = 2000
_MOST_WORDS = 50


class Relevance:
    def __init__(self, index: TreeIndex, query: Query, readable: NDArray[np.bool_]) -> None:
        words = list(dict.fromkeys(terms.words(query.title)))[:_MOST_WORDS]
        stems = {word: own[-1] for word in words if (own := terms.all_stems(word))}
        subject = [word for word, stem in stems.items() if stem not in STOP_WORDS]
        term, file, _ = index.find(Field.STEM, terms.keys([stems[word] for word in subject]))
        known = set(term[readable[file]].tolist())
        self.unknown_words = [word for place, word in enumerate(subject) if place not in known]
        names = (name for name, sureness in query.names.items() if sureness == 1)
        self._has_subject = (
            len(words) == 1
            or not query.stems.keys() <= STOP_WORDS
            or any(map(index.defining, names))
        )
        # A small repository lacks most everyday words, so there a missing one says little.
        surprise = min(1, index.chunk_count / _WIDE_VOCABULARY_CHUNKS)
        self._doubt = surprise * len(self.unknown_words) / (len(subject) or 1)
        self._least_for_others = _LEAST_FOR_SOURCE + surprise * (
            _LEAST_FOR_OTHERS - _LEAST_FOR_SOURCE
        )

    def is_good(self, ranked: Ranked) -> bool:
        fit = ranked.coverage - self._doubt / 2
        if ranked.passage.role is Role.SOURCE:
            return self._has_subject and fit + ranked.naming / 2 >= _LEAST_FOR_SOURCE
        return self._has_subject and fit >= self._least_for_others
