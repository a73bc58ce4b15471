"""YAML and JSON as people write them: plans, recipes and fixtures.

YAML would turn `no` into false and `1.10` into 1.1. Here an unquoted word stays the text that
was typed, unless a schema asks for another type.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
import yaml

from covey_protocol.errors import Code, CoveyError

MAX_VALUES = 2_000_000
MAX_DEPTH = 100
NULLS = ("", "~", "null")
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
QUOTE_IT = "if that is text, put it in quotes"

# Ten times as fast, but not in every build of PyYAML.
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Word(str):
    """An unquoted scalar, whose type is still open."""


class _Mistake(Exception):
    def __init__(self, problem: str, line: int | None = None) -> None:
        """`line` counts from 0, as YAML's marks do."""
        super().__init__(f": {problem}" if line is None else f", line {line + 1}: {problem}")


def read_document(text: str, source: str, code: str = Code.INVALID_PLAN) -> Any:
    """Mappings, lists, strings and `Word`s. JSON keeps its own types."""
    try:
        document = _read(text.removeprefix("\ufeff"), source)
        _check_depth(document)
    except _Mistake as mistake:
        raise CoveyError(code, f"{source}{mistake}") from None
    except RecursionError:
        raise CoveyError(code, f"{source}: nested over {MAX_DEPTH} deep") from None
    return document


def fields_of(mapping: Mapping[str, Any]) -> dict[str, Any]:
    """A mapping of fixed keys: letter case is ignored, and a key without a value is left out."""
    return {
        str(key).strip().lower(): value
        for key, value in mapping.items()
        if value is not None and not (isinstance(value, Word) and value in NULLS)
    }


def settle(value: Any, schema: Mapping[str, Any] = {"type": "string"}) -> Any:
    """Gives each `Word` the type that the schema asks for. By default, all stay text."""
    options = schema.get("anyOf", [schema])
    inherited = schema if schema.get("type") == "string" else {}
    if isinstance(value, dict):
        shape: Mapping[str, Any] = next((o for o in options if o.get("type") == "object"), {})
        rest = shape.get("additionalProperties")
        rest = rest if isinstance(rest, dict) else inherited
        known = shape.get("properties", {})
        return {key: settle(item, known.get(key, rest)) for key, item in value.items()}
    if isinstance(value, list):
        items = next((o["items"] for o in options if "items" in o), inherited)
        return [settle(item, items) for item in value]
    return _settle_text(value, options) if isinstance(value, str) else value


def _settle_text(text: str, options: list[Mapping[str, Any]]) -> Any:
    declared = (option.get("type", []) for option in options)
    types = {name for t in declared for name in ([t] if isinstance(t, str) else t)}
    is_word, text = isinstance(text, Word), str(text)
    if is_word and "null" in types and text in NULLS:
        return None
    # Even in quotes, "30" is a number where nothing else will do.
    if "string" in types or not (is_word or types & {"integer", "number", "boolean"}):
        return text
    if "boolean" in types and text.lower() in BOOLEANS:
        return BOOLEANS[text.lower()]
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        return text
    # With no type to go by, `1.10` is more likely a version than a number.
    return value if types or json.dumps(value) == text else text


def _read(text: str, source: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_mapping)
    except ValueError as error:
        as_json = error
    try:
        return _Builder(yaml.parse(text, Loader=_Parser), source).document()
    except yaml.YAMLError as error:
        if source.lower().endswith(".json"):
            raise _Mistake(f"not JSON: {as_json}") from None
        raise _explained(error, text) from None


def _check_depth(value: Any, depth: int = 0) -> None:
    """Before code that recurses on it meets Python's own limit."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def _explained(error: yaml.YAMLError, text: str) -> _Mistake:
    if not isinstance(error, yaml.MarkedYAMLError) or not (mark := error.problem_mark):
        return _Mistake(str(error).splitlines()[0])
    lines = text.split("\n")[: mark.line + 1]
    line = lines[-1] if mark.line < len(lines) else ""
    if any("\xa0" in near for near in lines[-2:]):
        advice = "a no-break space is not a space in YAML"
    elif line.lstrip(" ").startswith("\t"):
        advice = "indent with spaces, not tabs"
    else:
        advice = QUOTE_IT
    rest = line[mark.column :].strip()[:40]
    problem = f"{error.problem} at {rest!r}; {advice}" if rest else str(error.problem)
    return _Mistake(problem, len(lines) - 1)


def _mapping(pairs: Iterable[tuple[str, Any]], line: int | None = None) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise _Mistake(f"the key '{key}' is given twice", line)
        mapping[key] = value
    return mapping


class _Builder:
    """YAML would drop the start of `! grep x` as a tag, and of `&mut x` as an anchor."""

    def __init__(self, events: Iterator[Any], source: str) -> None:
        self._events, self._source = events, source
        self._count = 0
        self._anchored: dict[str, tuple[Any, int]] = {}
        """Each anchor's value, and how many values that holds."""
        self._unused: dict[str, int] = {}
        """The line of each anchor of a scalar, until an alias uses it."""

    def document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        documents = [value for event in starts if (value := self._value(event)) != ""]
        if len(documents) > 1:
            raise _Mistake("expected one document, but `---` starts another")
        for anchor, line in self._unused.items():
            raise _Mistake(f"nothing uses the anchor '&{anchor}'; {QUOTE_IT}", line)
        return documents[0] if documents else None

    def _value(self, event: Any) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag and not event.tag.startswith("tag:yaml.org,"):
            raise _Mistake(f"'{event.tag}' is read as a tag; {QUOTE_IT}", event.start_mark.line)
        before, value = self._count, self._content(event)
        self._add(1)
        if event.anchor:
            self._anchored[event.anchor] = value, self._count - before
            if isinstance(value, str):
                self._unused[event.anchor] = event.start_mark.line
        return value

    def _content(self, event: Any) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.style or event.tag == "tag:yaml.org,2002:str"
            return event.value if is_text else Word(event.value)
        items = []
        while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
            items.append(self._value(inner))
        if isinstance(event, yaml.SequenceStartEvent):
            return items
        own = _mapping(zip(map(str, items[::2]), items[1::2], strict=True), event.start_mark.line)
        return own.pop("<<") | own if isinstance(own.get("<<"), dict) else own

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchored:
            raise _Mistake(f"'*{event.anchor}' names no anchor; {QUOTE_IT}", event.start_mark.line)
        self._unused.pop(event.anchor, None)
        value, size = self._anchored[event.anchor]
        self._add(size)
        return value

    def _add(self, values: int) -> None:
        # Aliases can make a short file expand without bound.
        self._count += values
        if self._count > MAX_VALUES:
            raise CoveyError(Code.TOO_LARGE, f"{self._source}: more than {MAX_VALUES} values")
