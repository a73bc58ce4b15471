"""Reads a call's arguments. Slips of form are repaired; nothing missing is ever made up."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from covey_agents.models.conversation import Tool
from covey_protocol.typed import did_you_mean

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_BRACKET = re.compile(rf"{_STRING}|[\[\]{{}}\"']", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])", re.DOTALL)
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)
# An unescaped quote ends a string early, and what is left over then looks like this.
_MORE_JSON = re.compile(r"""\A[\s}\]]*[,:"'{\[]|["']\s*}""")
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


class Malformed(ValueError):
    """Its message tells the model what to correct."""


def end_of_value(text: str, start: int) -> int | None:
    """Where the bracket at `start` is closed, if it is."""
    depth = 0
    for token in _BRACKET.finditer(text, start):
        if token[0] in ('"', "'"):
            return None
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth == 0:
            return token.end()
    return None


def parse_value(source: str) -> Any:
    """One whole JSON value, allowing trailing commas, raw line breaks and Python's spelling."""
    with suppress(ValueError, RecursionError):
        cleaned = _TRAILING_COMMA.sub(lambda match: match[1] or "", source)
        return _storable(json.loads(cleaned, strict=False, object_pairs_hook=_unambiguous))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if re.match(r"[\[{\s]+'", source):
            return _storable(ast.literal_eval(source))
    raise Malformed("the JSON is not valid")


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if any(value[key] != item for key, item in pairs):
        raise Malformed("a key has two values")
    return value


def _storable(value: Any) -> Any:
    """Raises on what no log can hold, such as half a surrogate pair."""
    return msgspec.json.decode(msgspec.json.encode(value))


def parse_arguments(raw: Any) -> dict[str, Any]:
    if isinstance(raw, dict):
        return raw
    if raw is not None and not isinstance(raw, str):
        raise Malformed("the arguments must be one JSON object")
    text = (raw or "").strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    # Some servers stream a placeholder before the real arguments.
    text = re.sub(r"\A\{\}(?=\{)", "", text)
    if text in ("", "null"):
        return {}
    if text.startswith('"'):
        return parse_arguments(parse_value(text))
    end = end_of_value(text, 0) if text.startswith("{") else None
    if end is None:
        raise Malformed("the arguments are not one complete JSON object")
    if text[end:] != text[:end] and _MORE_JSON.search(text[end:]):
        raise Malformed("more JSON follows the arguments; check their quotes")
    return parse_arguments(parse_value(text[:end]))


def fitted(arguments: dict[str, Any], tool: Tool) -> dict[str, Any]:
    """The arguments as the tool takes them: `"3"` for an integer is 3, an optional null is gone."""
    properties = tool.parameters.get("properties", {})
    required = tool.parameters.get("required", [])
    if "properties" in tool.parameters and not tool.parameters.get("additionalProperties"):
        for name in arguments:
            if name not in properties:
                hint = did_you_mean(name, properties) or f"; it takes {', '.join(properties)}"
                raise Malformed(f"{tool.name} has no argument '{name}'{hint}")
    if missing := [name for name in required if name not in arguments]:
        raise Malformed(f"{tool.name} needs the argument '{missing[0]}'")
    return {
        name: _as_type(name, value, properties.get(name, {}))
        for name, value in arguments.items()
        if value is not None or name in required
    }


def _as_type(name: str, value: Any, schema: Any) -> Any:
    kinds = _kinds(schema)
    accepted = [python for kind in kinds for python in _TYPES.get(kind, ())]
    if not accepted or type(value) in accepted:
        return value
    read = value
    if isinstance(value, str):
        with suppress(Malformed):
            read = parse_value(value.lower() if value in ("True", "False") else value)
    if isinstance(read, float) and read.is_integer() and int in accepted:
        read = int(read)
    if type(read) not in accepted:
        raise Malformed(f"the argument '{name}' must be of type {' or '.join(kinds)}")
    return read


def _kinds(schema: Any) -> list[str]:
    """The JSON types that a schema allows; none if it does not say."""
    if not isinstance(schema, dict):
        return []
    if options := [_kinds(option) for option in schema.get("anyOf", [])]:
        return [kind for kinds in options for kind in kinds] if all(options) else []
    kind = schema.get("type", [])
    return [kind] if isinstance(kind, str) else list(kind)
