"""What is sent to a model and what comes back, in terms that no provider owns."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from msgspec import Struct

from covey_protocol.budget import Usage

# Code runs near 3.7 bytes a token. Erring high keeps a prompt inside its window.
BYTES_PER_TOKEN = 3.3
MEDIA_TOKENS = 1600
FRAMING_TOKENS = 12
"""What a chat template adds around a message or a call."""


def tokens_in(text: str | bytes) -> int:
    return int(len(text.encode() if isinstance(text, str) else text) / BYTES_PER_TOKEN)


class Tool(Struct, frozen=True, omit_defaults=True):
    name: str
    description: str
    parameters: dict[str, Any]
    native_only: bool = False
    """Left out of the envelope, whose models are often too weak to be trusted with it."""


class Call(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    arguments: dict[str, Any]
    problem: str | None = None
    """Why it must not run, in words for the model."""


class Turn(Struct, frozen=True, omit_defaults=True):
    """One reply, as the goal's log keeps it."""

    model: str
    usage: Usage
    text: str
    thought: str
    calls: list[Call] = []
    problem: str | None = None
    """Why it is neither an answer nor calls to run, in words for the model."""
    window: int | None = None
    """The context window of the model that replied, when it is known."""
    overflow: bool = False
    """The prompt did not fit, so there is no reply."""
    enveloped: bool = False
    """The tools were described in the prompt, for want of native ones."""
    retries: int = 0
    notes: list[str] = []
    """For the user: a fallback, or a server's shortcomings."""
    original: Any = None
    """The provider's own form, kept unread when it holds signatures to be echoed."""


class Media(Struct, frozen=True):
    name: str
    media_type: str
    data: bytes


@dataclass
class Exchange:
    """A reply and what it was answered with. It never changes once made."""

    turn: Turn
    results: list[str] = field(default_factory=list)
    """One for each of the turn's calls."""
    remark: str = ""
    tokens: int = field(init=False)
    spelt: dict[Hashable, list[Any]] = field(default_factory=dict, init=False)
    """Its messages as each provider was sent them, kept by `History`."""

    def __post_init__(self) -> None:
        turn = self.turn
        echoed = turn.thought if turn.original else ""
        self.tokens = (
            tokens_in("".join([turn.text, echoed, *self.results, self.remark]))
            + sum(tokens_in(msgspec.json.encode(call)) for call in turn.calls)
            + FRAMING_TOKENS * (2 + len(turn.calls))
        )

    def remarking(self, more: str) -> "Exchange":
        return replace(self, remark=f"{self.remark}\n\n{more}".strip()) if more else self


@dataclass
class Prompt:
    system: str
    opening: str
    media: list[Media] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    schema: dict[str, Any] | None = None
    """The JSON Schema of the reply, in a prompt without tools."""
    wants_change: bool = False

    @property
    def tool_tokens(self) -> int:
        return tokens_in(msgspec.json.encode(self.tools)) + FRAMING_TOKENS * len(self.tools)

    @property
    def tokens(self) -> int:
        fixed = tokens_in(self.system) + tokens_in(self.opening) + MEDIA_TOKENS * len(self.media)
        return fixed + self.tool_tokens + sum(exchange.tokens for exchange in self.exchanges)
