"""A card: a short text to embed, and the place that it stands for."""

from hashlib import sha256
from typing import Any, NamedTuple

from covey_agents.index.vectors.spaces import Sort


class Card(NamedTuple):
    sort: Sort
    text: str
    payload: dict[str, Any]
    """`kind`, and `path`, `blob`, `line` and `symbol`, or a memory's `id`."""

    @property
    def id(self) -> int:
        """By content: what an edit or another branch leaves as it was keeps its vector."""
        content = f"{self.payload.get('path') or self.payload['id']}\0{self.text}"
        return int.from_bytes(sha256(content.encode(errors="replace")).digest()[:8]) >> 1
