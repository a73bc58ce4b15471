"""How another server's tools and results look on the bus. Nothing that it says is trusted."""

import hashlib
import re
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from mcp import types

from covey_agents.config.mcp import McpServerSettings
from covey_protocol.policy import Effect

MAX_NAME_CHARACTERS = 64
MAX_DESCRIPTION_CHARACTERS = 600
MOST_TOOLS = 200


class Offer(NamedTuple):
    name: str
    tool: str
    description: str
    parameters: dict[str, Any]
    effect: Effect


def offers_of(server: str, settings: McpServerSettings, tools: list[types.Tool]) -> list[Offer]:
    return [
        Offer(
            capability_name(server, tool.name),
            tool.name,
            " ".join((tool.description or tool.name).split())[:MAX_DESCRIPTION_CHARACTERS],
            {"type": "object", "properties": {}} | tool.input_schema,
            effect_of(tool, settings),
        )
        for tool in tools
        if _named(tool, settings.tools or ["*"])
    ][:MOST_TOOLS]


def capability_name(server: str, tool: str) -> str:
    """No built-in name has a double underscore, so none can be taken over."""
    name = f"{server}__{re.sub(r'[^A-Za-z0-9_-]', '_', tool)}"
    if name == f"{server}__{tool}" and len(name) <= MAX_NAME_CHARACTERS:
        return name
    suffix = "_" + hashlib.sha256(tool.encode()).hexdigest()[:6]
    return name[: MAX_NAME_CHARACTERS - len(suffix)] + suffix


def effect_of(tool: types.Tool, settings: McpServerSettings) -> Effect:
    """Of these, only `read` runs unasked, and `execute` is never open to a read-only goal."""
    hints = tool.annotations if settings.trust_hints else None
    if _named(tool, settings.read_only):
        return "network" if settings.url else "read"
    if hints and hints.read_only_hint:
        return "network" if settings.url or hints.open_world_hint is not False else "read"
    return "execute"


def text_of(result: types.CallToolResult) -> str:
    return "\n".join(map(_text, result.content))


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
    return f"[{block.type} left out]"


def _named(tool: types.Tool, patterns: list[str]) -> bool:
    return any(fnmatchcase(tool.name, pattern) for pattern in patterns)
