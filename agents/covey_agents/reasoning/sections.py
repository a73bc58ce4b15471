"""The parts of a step's first message."""

from enum import IntEnum

from msgspec import Struct


class Keep(IntEnum):
    """When the window is short, the lowest goes first."""

    AT_FIRST = 0
    """The model can find it again with its tools."""
    WHILE_ROOM = 1
    ALWAYS = 2


class Section(Struct, frozen=True):
    title: str
    text: str
    keep: Keep

    def __str__(self) -> str:
        return f"# {self.title}\n{self.text}"
