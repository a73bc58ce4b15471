"""Remembers each exchange as Chat Completions spells it, so that a turn's cost stays flat.

pydantic-ai converts a whole conversation for every request. It is given only the opening and the
exchanges that it has not seen, and the rest are put back in on the way out.
"""

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Any

from covey_agents.models.conversation import Prompt

Message = dict[str, Any]
KEY = "covey_history"
"""Where it rides in `extra_body`, the one setting that pydantic-ai passes on untouched."""
THINKING_FIELDS = ("reasoning_content", "reasoning")


class ChatHistory:
    def __init__(self, prompt: Prompt, form: Hashable) -> None:
        """`form` stands for all that the spelling depends on."""
        self._form = form
        known = list(takewhile(lambda exchange: form in exchange.rendered, prompt.exchanges))
        self._known = [message for exchange in known for message in exchange.rendered[form]]
        self.unseen = replace(prompt, exchanges=prompt.exchanges[len(known) :])

    def completed(self, messages: list[Message]) -> list[Message]:
        """The whole conversation, given the messages that were made of `unseen`."""
        starts = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        starts.append(len(messages))
        if len(starts) == len(self.unseen.exchanges) + 1:
            for exchange, (start, end) in zip(self.unseen.exchanges, pairwise(starts), strict=True):
                exchange.rendered[self._form] = messages[start:end]
        whole = [*messages[: starts[0]], *self._known, *messages[starts[0] :]]
        # Once a model has thought, DeepSeek wants the field on every message with calls.
        calling = [message for message in whole if "tool_calls" in message]
        for name in THINKING_FIELDS:
            if any(name in message for message in calling):
                for message in calling:
                    message.setdefault(name, "")
        return whole
