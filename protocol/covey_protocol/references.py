"""`${ID}` in a step's argument stands for the output of step ID. Any other `${...}` is text."""

import re
import shlex
from collections.abc import Container, Iterator, Mapping
from itertools import count
from typing import Any

import msgspec

from covey_protocol.capability import Route
from covey_protocol.shell_quoting import expand_in_shell

REFERENCE = re.compile(r"\$\{([\w-]+)\}")


def referenced(value: Any, steps: Container[str]) -> Iterator[str]:
    if isinstance(value, str):
        if "$" in value:
            yield from (name for name in REFERENCE.findall(value) if name in steps)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from referenced(item, steps)


def as_text(output: Any) -> str:
    return output if isinstance(output, str) else msgspec.json.encode(output).decode()


def fill(args: Mapping[str, Any], outputs: Mapping[str, Any], route: Route) -> dict[str, Any]:
    filled = {}
    for name, value in args.items():
        is_command = name == "command" and route.effect == "execute" and isinstance(value, str)
        if is_command and not REFERENCE.fullmatch(value):
            filled[name] = _fill_command(value, outputs)
        else:
            filled[name] = _fill(value, outputs, text=name in route.texts)
    return filled


def _fill(value: Any, outputs: Mapping[str, Any], text: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _fill(item, outputs) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, outputs) for item in value]
    if not isinstance(value, str) or "$" not in value:
        return value
    if not text and (whole := REFERENCE.fullmatch(value)) and whole[1] in outputs:
        return outputs[whole[1]]
    return REFERENCE.sub(lambda m: as_text(outputs[m[1]]) if m[1] in outputs else m[0], value)


def _fill_command(command: str, outputs: Mapping[str, Any]) -> str:
    """An output joins a command through a variable, whose value the shell never runs."""
    names = (name for n in count(1) if (name := f"output{n}_") not in command)
    variables = {step: next(names) for step in dict.fromkeys(referenced(command, outputs))}
    values = (f"{name}={shlex.quote(as_text(outputs[step]))}; " for step, name in variables.items())
    return "".join(values) + expand_in_shell(command, REFERENCE, variables)
