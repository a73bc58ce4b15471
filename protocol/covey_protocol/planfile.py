"""Plans as people write them, in YAML or JSON.

YAML would turn `no` into false and `1.10` into 1.1. Here an unquoted word stays the text that
was typed, unless the capability's schema asks for another type.
"""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
import yaml

from covey_protocol.capability import Capability
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import Plan, well_formed
from covey_protocol.typed import typed

MAX_VALUES = 2_000_000
NULLS = ("", "~", "null")
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Word(str):
    """An unquoted scalar, whose type is still open."""


def read_plan(text: str, source: str, capabilities: Mapping[str, Capability]) -> Plan:
    return plan_from(read_document(text, source), source, capabilities)


def plan_from(document: Any, source: str, capabilities: Mapping[str, Capability]) -> Plan:
    if isinstance(document, list):
        document = {"steps": document}
    if not isinstance(document, dict):
        raise CoveyError(Code.INVALID_PLAN, f"{source}: expected a mapping with a list of 'steps'")
    fields = fields_of(document)
    if isinstance(fields.get("steps"), list):
        fields["steps"] = [_step(step, capabilities) for step in fields["steps"]]
    return well_formed(typed(settle(fields), Plan, Code.INVALID_PLAN, source))


def write_plan(plan: Plan) -> str:
    return yaml.dump(
        msgspec.to_builtins(plan), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100
    )


def read_document(text: str, source: str) -> Any:
    """Mappings, lists, strings and `Word`s. JSON keeps its own types."""
    text = text.removeprefix("\ufeff")
    try:
        return json.loads(text, object_pairs_hook=lambda pairs: _mapping(pairs, source))
    except (ValueError, RecursionError):
        pass
    try:
        return _Builder(source).build(yaml.compose(text, Loader=yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise CoveyError(Code.INVALID_PLAN, f"{source}{line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise CoveyError(Code.INVALID_PLAN, f"{source}: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise CoveyError(Code.INVALID_PLAN, f"{source}: nested too deeply") from None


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
    return _settle_word(str(value), options) if isinstance(value, Word) else value


def _settle_word(word: str, options: list[Mapping[str, Any]]) -> Any:
    declared = (option.get("type", []) for option in options)
    types = {name for t in declared for name in ([t] if isinstance(t, str) else t)}
    if "null" in types and word in NULLS:
        return None
    if "string" in types:
        return word
    if "boolean" in types and word.lower() in BOOLEANS:
        return BOOLEANS[word.lower()]
    try:
        value = msgspec.json.decode(word)
    except msgspec.DecodeError:
        return word
    # With no type to go by, `1.10` is more likely a version than a number.
    return value if types or json.dumps(value) == word else word


def _step(step: Any, capabilities: Mapping[str, Capability]) -> Any:
    if not isinstance(step, dict):
        return step
    fields = fields_of(step)
    if isinstance(fields.get("id"), int):
        fields["id"] = str(fields["id"])
    needs = fields.get("needs", [])
    if isinstance(needs := [needs] if isinstance(needs, str | int) else needs, list):
        fields["needs"] = [str(need) if isinstance(need, int) else need for need in needs]
    if isinstance(labels := fields.get("labels"), list):
        fields["labels"] = dict(str(label).partition("=")[::2] for label in labels)
    if "args" in fields:
        capability = capabilities.get(str(fields.get("capability")))
        fields["args"] = settle(fields["args"], capability.parameters if capability else {})
    return fields


def _mapping(pairs: list[tuple[str, Any]], source: str) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise CoveyError(Code.INVALID_PLAN, f"{source}: the key '{key}' is given twice")
        mapping[key] = value
    return mapping


class _Builder:
    def __init__(self, source: str) -> None:
        self.source, self.count = source, 0

    def build(self, node: yaml.Node | None) -> Any:
        # Aliases can make a short file expand without bound.
        self.count += 1
        if self.count > MAX_VALUES:
            raise CoveyError(Code.TOO_LARGE, f"{self.source}: more than {MAX_VALUES} values")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else Word(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return None
        pairs = [(str(self.build(key)), self.build(value)) for key, value in node.value]
        own = _mapping(pairs, f"{self.source}, line {node.start_mark.line + 1}")
        return own.pop("<<") | own if isinstance(own.get("<<"), dict) else own


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)
