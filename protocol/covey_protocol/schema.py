"""The JSON Schema of all that travels. `python -m covey_protocol.schema > protocol/schema.json`."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, get_args

import msgspec
from msgspec import Struct

from covey_protocol.capability import AgentCard, Capability
from covey_protocol.facts import VERSION, AnyMessage
from covey_protocol.outcome import GoalSummary

KV_VALUES = (AgentCard, Capability, GoalSummary)


def schema() -> dict[str, Any]:
    """The root describes any message. What KV holds is among the definitions."""
    (message, *_), definitions = msgspec.json.schema_components((AnyMessage, *KV_VALUES))
    for kind in _structs(msgspec.inspect.multi_type_info((*get_args(AnyMessage), *KV_VALUES))):
        for name, text in _field_docs(kind):
            definitions[kind.__name__]["properties"][name]["description"] = text
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Covey protocol, version {VERSION}",
        "anyOf": message["anyOf"],
        "$defs": dict(sorted(definitions.items())),
    }


def _structs(infos: Any) -> Iterator[type[Struct]]:
    for info in infos:
        if isinstance(info, msgspec.inspect.StructType):
            yield info.cls
            yield from _structs(field.type for field in info.fields)
        parts = [getattr(info, name, None) for name in ("item_type", "value_type")]
        yield from _structs(filter(None, getattr(info, "types", parts)))


def _field_docs(kind: type) -> Iterator[tuple[str, str]]:
    """The string under each field, which Python keeps only in the source."""
    for owner in kind.__mro__:
        if owner.__module__.startswith("covey_protocol"):
            definition = ast.parse(inspect.getsource(owner)).body[0]
            assert isinstance(definition, ast.ClassDef)
            for pair in pairwise(definition.body):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        yield name, " ".join(text.split())


if __name__ == "__main__":
    print(msgspec.json.format(msgspec.json.encode(schema())).decode())
