"""A tool's result, as text that a model reads easily and that says what to do after a failure."""

from typing import Any

import msgspec

from covey_protocol.errors import Code
from covey_protocol.facts import Result

_NEXT_STEP: dict[str, str] = {
    Code.DENIED: "Do not try to get round this. Do without it, or finish and say what you need.",
    Code.INVALID_ARGUMENTS: "Correct the arguments and call it again.",
    Code.TIMEOUT: "Try something smaller, or allow it more time.",
    Code.NO_AGENT: "This tool is not available now. Do without it.",
    Code.NO_SANDBOX: "Commands cannot run here. Do without them, and say what is untested.",
    Code.INTERNAL: "The tool itself is at fault. Reach the same end in another way.",
}
_UNREAD_KEYS = ("score",)


def observe(result: Result) -> str:
    error = result.error
    if error is None:
        return as_text(result.output) or "(nothing)"
    command = as_text(error.details) if is_command(error.details) else ""
    lines = (f"Error ({error.code}): {error.message}", command, _NEXT_STEP.get(error.code))
    return "\n".join(filter(None, lines))


def as_text(value: Any) -> str:
    """Without the quotes and escapes of JSON, which cost tokens and get copied into edits."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list):
        return "\n".join(map(_item, value))
    if not isinstance(value, dict):
        return _json(value)
    if is_command(value):
        return _command(value)
    if isinstance(value.get("text"), str):
        return str(value["text"])
    return "\n".join(_field(key, item) for key, item in value.items() if _says_something(item))


def is_command(value: Any) -> bool:
    return isinstance(value, dict) and {"exit_code", "stdout", "stderr"} <= value.keys()


def _command(result: dict[str, Any]) -> str:
    rest = {key: value for key, value in result.items() if value}
    stdout, stderr = (str(rest.pop(key, "")).rstrip() for key in ("stdout", "stderr"))
    rest.pop("exit_code", None)
    parts = (f"exit code {result['exit_code']}", stdout, stderr and f"stderr:\n{stderr}")
    return "\n".join(filter(None, (*parts, as_text(rest))))


def _field(key: str, value: Any) -> str:
    text = as_text(value)
    return f"{key}:\n{text}" if "\n" in text else f"{key}: {text}"


def _item(value: Any) -> str:
    if not isinstance(value, dict):
        return value if isinstance(value, str) else _json(value)
    fields = {k: v for k, v in value.items() if k not in _UNREAD_KEYS and _says_something(v)}
    words = [_place(fields)] if "path" in fields else []
    for key, item in fields.items():
        text = item if isinstance(item, str) else _json(item)
        words.append(f"\n{text}\n" if "\n" in text else f"{key}: {text}")
    return "  ".join(words)


def _place(fields: dict[str, Any]) -> str:
    """Takes a hit's place out of its fields, and writes it as the model is asked to cite."""
    start = fields.pop("start_line", None) or fields.pop("line", None)
    end = fields.pop("end_line", start)
    lines = "" if start is None else f":{start}" if end == start else f":{start}-{end}"
    return f"{fields.pop('path')}{lines}"


def _says_something(value: Any) -> bool:
    return value not in (None, "", [], {})


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
