"""Remembers each exchange as its provider spells it, so that a turn's cost stays flat.

pydantic-ai and the SDKs convert a whole conversation for every request. They are given only the
opening and the latest exchanges, and the others are put back into the request's body.
"""

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Any

import msgspec

from covey_agents.config.providers import Api
from covey_agents.models.conversation import Prompt

Message = dict[str, Any]

CONVERSATION_KEYS: dict[Api, str] = {
    "chat": "messages",
    "responses": "input",
    "anthropic": "messages",
    "gemini": "contents",
}
UNSETTLED = 2
"""The last exchanges are spelt afresh, since they may be marked for the provider's cache."""
THINKING_FIELDS = ("reasoning_content", "reasoning")


class History:
    def __init__(self, prompt: Prompt, api: Api, spelling: Hashable) -> None:
        """`spelling` stands for all that an exchange's messages depend on."""
        self._api, self._spelling = api, spelling
        known = list(takewhile(lambda exchange: spelling in exchange.spelt, prompt.exchanges))
        self._known = [message for exchange in known for message in exchange.spelt[spelling]]
        self.abridged = replace(prompt, exchanges=prompt.exchanges[len(known) :])

    def completed(self, body: bytes) -> bytes:
        """The request for the whole conversation, given the one that was made of `abridged`."""
        request, key = msgspec.json.decode(body), CONVERSATION_KEYS[self._api]
        messages, exchanges = request[key], self.abridged.exchanges
        starts = [*_starts_of_replies(messages), len(messages)]
        if len(starts) == len(exchanges) + 1:
            settled = zip(exchanges[:-UNSETTLED], pairwise(starts), strict=False)
            for exchange, (start, end) in settled:
                exchange.spelt[self._spelling] = messages[start:end]
        messages[starts[0] : starts[0]] = self._known
        if self._api == "chat":
            _even_out_thinking(messages)
        return msgspec.json.encode(request)


def _starts_of_replies(messages: list[Message]) -> list[int]:
    by_model = [
        message.get("role") in ("assistant", "model")
        or message.get("type") in ("reasoning", "function_call")
        for message in messages
    ]
    return [at for at, pair in enumerate(pairwise(by_model), 1) if pair == (False, True)]


def _even_out_thinking(messages: list[Message]) -> None:
    """Once a model has thought, DeepSeek wants the field on every message with calls."""
    calling = [message for message in messages if "tool_calls" in message]
    for name in THINKING_FIELDS:
        if any(name in message for message in calling):
            for message in calling:
                message.setdefault(name, "")
