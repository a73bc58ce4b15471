"""What a whole goal may spend, and what it has spent."""

from typing import Annotated

from msgspec import Meta, Struct

# JSON has no infinity.
Amount = Annotated[float, Meta(gt=0, le=1e12)]


class Budget(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    turns: Annotated[int, Meta(gt=0)] = 100
    tokens: Annotated[int, Meta(gt=0)] = 5_000_000
    dollars: Amount = 10.0
    seconds: Amount = 7200.0
    """Time spent waiting for an approval is not counted."""


class Usage(Struct, frozen=True, omit_defaults=True):
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.turns + other.turns,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.dollars + other.dollars,
        )
