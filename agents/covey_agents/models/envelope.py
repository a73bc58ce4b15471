"""Tools for a server that has none: they are described in the prompt, and replies are JSON."""

from typing import Any

import msgspec

from covey_agents.models.arguments import Malformed, parse_arguments
from covey_agents.models.conversation import Exchange, Tool, Turn

MAX_CALLS = 8

_INSTRUCTIONS = """

Reply with one JSON object and nothing else. To use tools:
{"calls": [{"name": "TOOL", "arguments": {...}}], "answer": ""}
To finish:
{"calls": [], "answer": "your final reply"}

Tools, with their arguments:
"""


def instructions(tools: list[Tool]) -> str:
    lines = (f"- {tool.name}: {tool.description} {_json(tool.parameters)}" for tool in tools)
    return _INSTRUCTIONS + "\n".join(lines)


def schema(tools: list[Tool]) -> dict[str, Any]:
    calls = [_object(name={"enum": [tool.name]}, arguments=_unlinked(tool)) for tool in tools]
    return _object(
        calls={"type": "array", "items": {"anyOf": calls}, "maxItems": MAX_CALLS},
        answer={"type": "string"},
    )


def answer_in(text: str) -> str:
    """The answer inside an envelope that has no calls; any other text as it is."""
    try:
        value = parse_arguments(text)
    except Malformed:
        return text
    answer = value.get("answer")
    sealed = value.keys() <= {"calls", "answer", "thought"} and not value.get("calls")
    return (answer.strip() if isinstance(answer, str) else "") if sealed else text


def written(turn: Turn) -> str:
    calls = [{"name": call.name, "arguments": call.arguments} for call in turn.calls]
    return _json({"calls": calls, "answer": turn.text})


def results(exchange: Exchange) -> str:
    pairs = zip(exchange.turn.calls, exchange.results, strict=True)
    blocks = [f"Result of {call.name}:\n{result}" for call, result in pairs]
    return "\n\n".join(filter(None, [*blocks, exchange.remark]))


def _unlinked(tool: Tool) -> dict[str, Any]:
    """References point at a schema's root, which moves when it is embedded in another."""
    return {"type": "object"} if "$defs" in tool.parameters else tool.parameters


def _object(**properties: Any) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
