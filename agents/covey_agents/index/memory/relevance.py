"""Which memories bear on a query."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from covey_agents.index.memory import rules
from covey_agents.index.memory.records import USER, Memory
from covey_agents.index.terms import all_stems

MOST_QUERY_CHARACTERS = 4_000
LEAST_SHARE = 0.3
"""Of the best score: what matches less is left out."""
LEAST_SIMILARITY = 0.35
SHORT_QUERY_TERMS = 12

_WEIGHTS = {"note": 1.0, "convention": 0.7, "lesson": 0.6}
# A repository has too few memories for their counts to show which words are common.
_COMMON = frozenset(
    all_stems(
        "a about after all an and any are as at be been before but by can could did do does for "
        "from had has have here how i if in into is it its me my no not of on or our out please "
        "s should so some t than that the their them then there these they this those to up us "
        "was we were what when where which who why will with would you your py"
    )
)


# Nearly every task has some of these, and so does every lesson.
_ROUTINE = frozenset(
    all_stems(
        "add bug change code earlier error fail feature file fix function goal implement issue "
        "make model new offered passed patch plan remove reported request update use work answer"
    )
)


def relevant(
    query: str, memories: Sequence[Memory], similarities: Mapping[str, float]
) -> list[Memory]:
    """The best first: BM25, plus the similarity of those that have a vector."""
    wanted = set(_terms(query[:MOST_QUERY_CHARACTERS]))
    counts = [_terms(memory.text) for memory in memories]
    holders = Counter(term for count in counts for term in wanted & count.keys())
    rarity = {term: math.log(1 + (len(counts) + 1) / (n + 0.5)) for term, n in holders.items()}
    usual_length = sum(count.total() for count in counts) / max(len(counts), 1) or 1
    lexical = []
    for memory, count in zip(memories, counts, strict=True):
        damping = 1.2 * (0.5 + 0.5 * count.total() / usual_length)
        shared = wanted & count.keys() if _shares_enough(memory, set(count), wanted) else ()
        lexical.append(sum(rarity[t] * count[t] / (count[t] + damping) for t in sorted(shared)))
    best_lexical = max(lexical, default=0) or 1
    scores = []
    for memory, score in zip(memories, lexical, strict=True):
        similarity = similarities.get(memory.id, 0)
        similarity *= similarity >= LEAST_SIMILARITY
        scores.append((score / best_lexical + similarity) * _WEIGHTS[memory.kind])
    least = LEAST_SHARE * max(scores, default=0)
    ranked = sorted(zip(scores, memories, strict=True), key=lambda each: -each[0])
    return [memory for score, memory in ranked if score > least]


def standing(memories: Sequence[Memory], changes_code: bool) -> list[Memory]:
    """Rules such as "never use tabs" bear on a goal with which they share no word."""
    own = [each for each in memories if each.origin == USER and rules.RULE.search(each.text)]
    style = [
        each
        for each in memories
        if changes_code and each.kind == "convention" and rules.STYLE.search(_topic(each))
    ]
    return own + style


def _shares_enough(memory: Memory, terms: set[str], wanted: set[str]) -> bool:
    """Someone chose to keep a note. The rest are many, and one stray word would match too often."""
    if memory.kind == "note":
        return True
    telling = wanted - _ROUTINE or wanted
    shared = len(telling & terms)
    if len(wanted) > SHORT_QUERY_TERMS:  # a bug report shares a word or two with anything
        return shared >= max(3, len(terms) / 4)
    return shared >= (2 if memory.kind == "lesson" and len(telling) > 2 else 1)


def _topic(convention: Memory) -> str:
    return f"{convention.origin} {convention.text.partition(': ')[0]}"


@lru_cache(maxsize=8192)
def _terms(text: str) -> Counter[str]:
    return Counter(stem for stem in all_stems(text) if stem not in _COMMON)
