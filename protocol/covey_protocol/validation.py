"""Checks a plan or a call against what the agents registered, before anything runs."""

from collections.abc import Callable, Container, Mapping
from functools import lru_cache
from typing import Any, NoReturn

import msgspec

from covey_protocol.capability import Capability, Route
from covey_protocol.errors import Code, CoveyError
from covey_protocol.plan import Plan
from covey_protocol.references import referenced
from covey_protocol.routing import Directory
from covey_protocol.typed import did_you_mean


def routes_of(plan: Plan, directory: Directory) -> dict[str, Route]:
    """The route of each capability that the plan uses, once every step's call is known good."""
    ids = {step.id for step in plan.steps}
    routes = {}
    for step in plan.steps:
        try:
            capability = directory.capability(step.capability)
            check_arguments(capability, step.args, ids)
        except CoveyError as error:
            raise CoveyError(error.code, f"step '{step.id}': {error}") from None
        routes[step.capability] = capability.route
    return routes


def check_names(capability: Capability, args: Mapping[str, Any]) -> None:
    schema = capability.parameters
    known = schema.get("properties", {})
    if schema.get("additionalProperties") is False:
        for name in args:
            if name not in known:
                hint = did_you_mean(name, known) or f"; it takes: {', '.join(known) or 'nothing'}"
                raise _wrong(f"{capability.name} has no argument '{name}'{hint}")
    for name in schema.get("required", []):
        if name not in args:
            raise _wrong(f"{capability.name} needs the argument '{name}'")


def check_arguments(
    capability: Capability, args: Mapping[str, Any], steps: Container[str] = ()
) -> None:
    check_names(capability, args)
    # The type of another step's output is unknown until it has run.
    settled = {name: value for name, value in args.items() if not any(referenced(value, steps))}
    if not settled:
        return
    try:
        _validator(msgspec.json.encode(capability.parameters))(settled)
    except ValueError as error:
        problem = str(error).removeprefix("data.")
        if getattr(error, "rule", None) == "anyOf":
            options = " or ".join(map(_described, getattr(error, "rule_definition", ())))
            problem = f"{problem.partition(' cannot be validated')[0]} must be {options}"
        raise _wrong(f"{capability.name}: {problem}") from None


def schema_fault(capability: Capability) -> str | None:
    """Why its parameters are not a JSON Schema, if they are not."""
    if not isinstance(capability.parameters.get("required", []), list):
        return "required must be an array"
    try:
        _validator(msgspec.json.encode(capability.parameters))
    except Exception as error:  # The compiler trusts the shape of what it is given.
        return str(error)
    return None


def _described(schema: Mapping[str, Any]) -> str:
    limits = [f"{key} {value}" for key, value in schema.items() if key != "type"]
    return str(schema.get("type", "a value")) + (f" ({', '.join(limits)})" if limits else "")


@lru_cache(maxsize=256)
def _validator(schema: bytes) -> Callable[[Any], Any]:
    import fastjsonschema

    validator: Callable[[Any], Any] = fastjsonschema.compile(
        msgspec.json.decode(schema) | {"required": []},
        handlers=dict.fromkeys(("", "http", "https", "file", "ftp", "data"), _no_remote_schema),
        use_default=False,
        use_formats=False,
    )
    return validator


def _no_remote_schema(address: str) -> NoReturn:
    raise ValueError(f"its schema refers to {address}, outside itself")


def _wrong(message: str) -> CoveyError:
    return CoveyError(Code.INVALID_ARGUMENTS, message)
