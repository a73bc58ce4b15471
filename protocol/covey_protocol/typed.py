"""Turns what people write into typed values, with errors that name the key and suggest a fix."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec

from covey_protocol.errors import CoveyError

T = TypeVar("T")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A clause to end a message with, or nothing if no choice is close."""
    folded = {choice.casefold(): choice for choice in sorted(choices)}
    close = get_close_matches(word.casefold(), folded, n=1)
    return f"; did you mean '{folded[close[0]]}'?" if close else ""


def typed(value: Any, kind: type[T], code: str, source: str) -> T:
    """`value` as a `kind`, or an error that starts with `source`."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise CoveyError(code, f"{source}: {_explain(str(error), kind)}") from None


def _explain(message: str, kind: type) -> str:
    problem, _, place = message.partition(" - at `$")
    where = f" in {place.strip('.`')}" if place else ""
    problem = problem.replace("`", "'").replace("Object missing required field", "missing key")
    problem = problem.replace(r"'str' matching regex '\\S'", "text that is not blank")
    at = _types_at(msgspec.inspect.type_info(kind), re.findall(r"\.(\w+)", place))
    if wrong := re.fullmatch(r"Invalid enum value '(.*)'", problem, re.DOTALL):
        choices = [str(value) for info in at for value in getattr(info, "values", ())]
        hint = did_you_mean(wrong[1], choices) or f"; it is one of {', '.join(choices)}"
        return f"unknown value '{wrong[1]}'{where}{hint if choices else ''}"
    if unknown := re.fullmatch(r"Object contains unknown field '(.*)'", problem, re.DOTALL):
        keys = [field.encode_name for info in at for field in getattr(info, "fields", ())]
        return f"unknown key '{unknown[1]}'{where}{did_you_mean(unknown[1], keys)}"
    return problem[0].lower() + problem[1:] + where


def _types_at(info: Any, path: list[str]) -> list[Any]:
    """What may stand at `path`, looking through unions, lists and mappings."""
    if path and isinstance(info, msgspec.inspect.StructType):
        fields = {field.encode_name: field.type for field in info.fields}
        return _types_at(fields.get(path[0]), path[1:])
    inner = [getattr(info, name) for name in ("item_type", "value_type") if hasattr(info, name)]
    parts = getattr(info, "types", inner)
    return [found for part in parts for found in _types_at(part, path)] if parts else [info]
