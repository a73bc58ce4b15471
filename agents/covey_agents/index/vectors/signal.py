"""Similarity as a signal of the ranker."""

from collections.abc import Iterable, Sequence
from typing import Any

from covey_agents.index.segment import label
from covey_agents.index.view import TreeIndex

NEIGHBOURS = 50
TITLE_WORDS, QUERY_WORDS = 4, 48
LEAST_SIMILARITY = 0.3
WEIGHT = 4.0
"""Logits for each unit of cosine. `benchmarks.vectors_quality` shows how others do."""

Neighbours = Sequence[tuple[dict[str, Any], float]]


def opening(query: str) -> str:
    """A report's title says as much as its body does, in a tenth of the time."""
    start = query.strip()[:1000]
    title = start.partition("\n")[0].split()
    return " ".join((title if len(title) >= TITLE_WORDS else start.split())[:QUERY_WORDS])


def bonuses(
    index: TreeIndex, found: Iterable[Neighbours], weight: float = WEIGHT
) -> dict[int, float]:
    """By chunk number. Only a lead over the last neighbour counts, so a chunk that has no vector
    yet fares as most chunks do, and models whose cosines all run high are not overrated."""
    by_chunk: dict[int, float] = {}
    for neighbours in found:
        last = neighbours[-1][1] if len(neighbours) >= NEIGHBOURS else 0
        floor = max(last, LEAST_SIMILARITY)
        for place, similarity in neighbours:
            if similarity > floor and (chunk := _chunk_at(index, place)) is not None:
                by_chunk.setdefault(chunk, weight * (similarity - floor))
    return by_chunk


def _chunk_at(index: TreeIndex, place: dict[str, Any]) -> int | None:
    """None if the vector is of another version of the file than this tree has."""
    file = index.numbers.get(label(place["blob"], place["path"]))
    if file is None:
        return None
    first = int(index.chunk_starts[file])
    starts = index.chunks["start"][first : first + index.chunk_counts[file]].tolist()
    return first + starts.index(place["line"]) if place["line"] in starts else None
