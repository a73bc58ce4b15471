"""What a server can do: asked of it without spending a turn, or noticed from its token counts."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from covey_agents.models.conversation import Prompt
from covey_agents.models.profile import Endpoint

Get = Callable[[str], Awaitable[Any]]

_HELPLESS = re.compile(
    r"\b(?:(?:can ?not|can't|unable to) (?:\w+ )?(?:access|see|read|open|run|execute|edit|modify)"
    r"|(?:not|n't) have (?:\w+ )?(?:access|tools|the ability)|no (?:access|tools)"
    r"|(?:please|could you|can you) (?:share|provide|paste))\b",
    re.IGNORECASE,
)
_DENIES_TOOLS = re.compile(
    r"\bI (?:(?:have no|(?:do not|don't) have) (?:\w+ )?access to"
    r"|(?:can ?not|can't|am unable to) (?:directly )?(?:access|open|read))"
    r" (?:(?:your|the|any|local) )*(?:files|tools|file system|repository|codebase)\b"
    r"|\bI (?:have no|(?:do not|don't) have any) tools\b",
    re.IGNORECASE,
)
_SOURCE_CODE = re.compile(
    r"^```(?!json|xml|te?xt|tool)\w+\n(?!.*\b(?:arguments|tool_call)\b)", re.M | re.S
)


@dataclass
class Traits:
    window: int | None = None
    native_tools: bool = True
    saw_tools: bool = False
    """The model has called one, so they do reach it."""
    schemas: bool = True
    highest_limit: int | None = None
    """On a reply's tokens, once the server has refused a higher one."""
    window_pending: bool = False
    """Ollama states a model's window only once it has loaded it, and cuts a prompt silently."""


async def discover(endpoint: Endpoint, get: Get) -> Traits:
    """`get` gives the JSON at a URL, or None."""
    root = endpoint.url.removesuffix("/v1")
    props, models, ollama, studio = await asyncio.gather(
        get(f"{root}/props"),
        get(f"{endpoint.url}/models"),
        get(f"{root}/api/ps"),
        get(f"{root}/api/v0/models"),
    )
    listed = _entry(_at(models, "data"), endpoint.model)
    windows = (
        _at(props, "default_generation_settings", "n_ctx"),  # llama.cpp
        _at(_entry(_at(ollama, "models"), endpoint.model), "context_length"),  # once it is loaded
        _at(_entry(_at(studio, "data"), endpoint.model), "loaded_context_length"),  # LM Studio
        _at(listed, "max_model_len"),  # vLLM
        _at(listed, "context_length"),
    )
    window = next((size for size in windows if isinstance(size, int) and size > 0), None)
    return Traits(
        window=window,
        native_tools=_at(props, "chat_template_caps", "supports_tools") is not False,
        window_pending=window is None and isinstance(_at(ollama, "models"), list),
    )


def window_cut_to(prompt: Prompt, counted: int) -> int | None:
    """The window that the prompt was cut to, judging by the tokens that the server `counted`.

    Windows are powers of two, and a cut prompt nearly fills one. Estimates run high, but never
    to twice the truth.
    """
    window = 1 << max(counted - 1, 0).bit_length()
    if window < 2048 or counted < 0.7 * window or prompt.media:
        return None
    at_the_limit = counted >= window - 1 and prompt.tokens > 1.3 * counted
    return window if at_the_limit or prompt.tokens > 2 * counted else None


def tools_went_unread(prompt: Prompt, counted: int) -> bool:
    """The server counted about as many tokens as the prompt has without its tools."""
    bare = prompt.tokens - prompt.tool_tokens
    return 0.6 * bare < counted < min(1.1 * bare, 0.6 * prompt.tokens)


def lacks_tools(prompt: Prompt, counted: int, answer: str) -> bool:
    """Whether a reply without a call shows that the server dropped the tools.

    The count alone is too rough, so the model must also ask for what they would give it, or write
    out the change that it should have made. Saying outright that it has none needs no count.
    """
    if _DENIES_TOOLS.search(answer.replace("\u2019", "'")):
        return True
    hand_written = prompt.wants_change and _SOURCE_CODE.search(answer)
    return tools_went_unread(prompt, counted) and bool(hand_written or _HELPLESS.search(answer))


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _entry(entries: Any, model: str) -> Any:
    names = (model, f"{model}:latest")
    for entry in entries if isinstance(entries, list) else ():
        if _at(entry, "id") in names or _at(entry, "name") in names:
            return entry
    return None
