"""The ways in which models write a call as text, when the server does not parse it for them."""

import re
from collections.abc import Container
from typing import Any, NamedTuple

from covey_agents.models.arguments import Malformed, end_of_value, parse_value


class Written(NamedTuple):
    name: str
    arguments: Any
    """An object, or text that is yet to be parsed."""


_WRAPPER = r"(?:tool_calls?|function_calls?|tool_use|tools|TOOLCALL)"
_TOKEN = r"\[TOOL_CALLS\]|<\|(?:python_tag|tool_call)\|>"
TAG = rf"<{_WRAPPER}>|<function=|<invoke name=|{_TOKEN}"
_NAME_KEYS = ("name", "tool", "tool_name", "function")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_LIST_KEYS = ("calls", "tool_calls")
_OTHER_KEYS = ("id", "type", "index", "thought", "answer")
_ANY_KEY = "|".join((*_NAME_KEYS, *_ARGUMENT_KEYS, *_LIST_KEYS, *_OTHER_KEYS))
JSON_START = rf"""(?:\[\s*+)?\{{\s*+["'](?:{_ANY_KEY})["']\s*+:"""
_MEANT_AS_CALL = re.compile(r"""["'](?:arguments|parameters|calls|tool_calls)["']\s*:""")

_OPENING = re.compile(rf"(?:<{_WRAPPER}>\s*)*(?:{_TOKEN}|```\w*)?\s*")
_CLOSING = re.compile(rf"(?:\s*(?:```\s*)?(?:</{_WRAPPER}>|<\|(?:eom_id|eot_id|im_end)\|>))*")
_FUNCTION = re.compile(r"""<(?:function=|invoke name=)["']?([\w.-]+)["']?>\s*""")
_PARAMETER = re.compile(r"""\s*<parameter(?:=| name=)["']?([\w.-]+)["']?>""")
_PARAMETER_END = re.compile(r"</parameter>(?=\s*(?:<parameter[= ]|</function>|</invoke>))")
_FUNCTION_END = re.compile(r"\s*</(?:function|invoke)>")
_NAMED = re.compile(r"([\w.-]+)\s*(\[ARGS\]\s*)?")
_PAIR = re.compile(r"\s*<arg_key>([\w.-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>", re.DOTALL)
_BROKEN = "the call is incomplete or its markup is broken"


def read_tagged(text: str, start: int, tools: Container[str]) -> tuple[list[Written], int]:
    """The calls whose tag opens at `start`, and where they end."""
    at = _skip(_OPENING, text, start)
    if function := _FUNCTION.match(text, at):
        arguments, end = _function_body(text, function.end())
        calls = [Written(function[1], arguments)]
    elif named := _NAMED.match(text, at):
        arguments, end = _named_body(text, named.end())
        calls = [Written(named[1], arguments)]
    else:
        value, end = _json_at(text, at)
        calls = calls_in(value, tools, tagged=True)
    if not calls:
        raise Malformed(_BROKEN)
    return calls, _skip(_CLOSING, text, end)


def read_json(text: str, start: int, tools: Container[str]) -> tuple[list[Written], int]:
    """The calls in the JSON at `start`, and where it ends. Ordinary JSON holds none."""
    try:
        value, end = _json_at(text, start)
    except Malformed:
        if _MEANT_AS_CALL.search(text, start, start + 200):
            raise
        return [], start + 1
    calls = calls_in(value, tools)
    return calls, _skip(_CLOSING, text, end) if calls else end


def calls_in(value: Any, tools: Container[str], tagged: bool = False) -> list[Written]:
    if isinstance(value, list):
        each = [calls_in(item, tools, tagged) for item in value]
        return [call for calls in each for call in calls] if all(each) else []
    if not isinstance(value, dict):
        return []
    keys = [key for key in value if key not in _OTHER_KEYS]
    if len(keys) == 1 and keys[0] in _LIST_KEYS:
        return calls_in(value[keys[0]], tools, tagged=True)
    if keys == ["function"] and isinstance(value["function"], dict):
        return calls_in(value["function"], tools, tagged)
    name = next((value[key] for key in _NAME_KEYS if key in keys), None)
    rest = [key for key in keys if key not in _NAME_KEYS]
    if not isinstance(name, str) or len(rest) > 1 or not set(rest) <= set(_ARGUMENT_KEYS):
        return []
    arguments = value[rest[0]] if rest else None
    # Without a tag, a name and some settings are a call only if they look like nothing else.
    usual = rest in (["arguments"], ["parameters"]) and isinstance(arguments, dict | str)
    return [Written(name, arguments)] if tagged or usual or (rest and name in tools) else []


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _json_at(text: str, start: int) -> tuple[Any, int]:
    end = end_of_value(text, start) if text.startswith(("{", "["), start) else None
    if end is None:
        raise Malformed(_BROKEN)
    return parse_value(text[start:end]), end


def _function_body(text: str, at: int) -> tuple[Any, int]:
    """Qwen's and Claude's `<parameter>` elements, or Llama's JSON object."""
    arguments: Any = {}
    if text.startswith("{", at):
        arguments, at = _json_at(text, at)
    while isinstance(arguments, dict) and (parameter := _PARAMETER.match(text, at)):
        end = _PARAMETER_END.search(text, parameter.end())
        if end is None or parameter[1] in arguments:
            raise Malformed(_BROKEN)
        value = text[parameter.end() : end.start()]
        if re.search(r"^<parameter[= ]", value, re.MULTILINE):  # its own end tag is missing
            raise Malformed(_BROKEN)
        # One line break on each side is markup. All else, indentation too, is the value.
        arguments[parameter[1]] = re.sub(r"\A\r?\n|\r?\n\Z", "", value)
        at = end.end()
    if closing := _FUNCTION_END.match(text, at):
        return arguments, closing.end()
    raise Malformed(_BROKEN)


def _named_body(text: str, at: int) -> tuple[Any, int]:
    """What follows a bare name: Mistral's JSON object, or GLM's keys and values."""
    if text.startswith("{", at):
        return _json_at(text, at)
    arguments = {}
    while pair := _PAIR.match(text, at):
        arguments[pair[1]], at = pair[2], pair.end()
    if _skip(_CLOSING, text, at) == at:
        raise Malformed(_BROKEN)
    return arguments, at
