"""Whether a passage matches a question well enough to be offered as its answer."""

from covey_agents.index import terms
from covey_agents.index.ranking.query import Query
from covey_agents.index.ranking.ranker import Ranked
from covey_agents.index.ranking.weighting import FILLER
from covey_agents.index.segment import Field
from covey_agents.index.view import TreeIndex


class Relevance:
    def __init__(self, index: TreeIndex, query: Query) -> None:
        words = dict.fromkeys(terms.words(query.title))
        stems = {word: [s for s in terms.all_stems(word) if s not in FILLER] for word in words}
        self.unknown_words = [
            word
            for word, own in stems.items()
            if own and not len(index.find(Field.STEM, terms.keys(own[-1:])).unit)
        ]

    def is_good(self, ranked: Ranked) -> bool:
        return ranked.coverage >= 0.4
