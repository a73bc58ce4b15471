"""One turn without tools: for text, or for JSON of a given shape."""

import re
from contextlib import suppress
from typing import Any

import fastjsonschema
import msgspec

from covey_agents.models.arguments import Malformed, end_of_value, parse_value
from covey_agents.models.conversation import Prompt
from covey_agents.reasoning import prompts
from covey_agents.reasoning.turns import Turns
from covey_protocol.errors import Code, CoveyError

MAX_CANDIDATES = 20
_OPENING = re.compile(r"[{\[]")


async def complete_once(
    turns: Turns, prompt: str, system: str, role: str, schema: dict[str, Any] | None, quiet: bool
) -> Any:
    """A reply that cannot be used raises `parse_error`, with its text as the details."""
    validate = _validator(schema) if schema else None
    if schema:
        system = f"{system}\n\n{prompts.AS_JSON}\n{msgspec.json.encode(schema).decode()}".strip()
    model = await turns.assign(role)
    sent = Prompt(system, prompt, schema=schema)
    too_long = CoveyError(
        Code.CONTEXT_OVERFLOW, f"about {sent.tokens} tokens do not fit the window of {model.model}"
    )
    if model.cannot_hold(sent):
        raise too_long
    turn = await turns.take(model, sent, quiet)
    if turn.overflow:
        raise too_long
    problem = turn.problem or "the reply holds no JSON"
    if not turn.problem:
        if validate is None:
            return turn.text
        for value in reversed(_json_values(turn.text)):
            try:
                return validate(value)
            except fastjsonschema.JsonSchemaValueException as error:
                problem = f"its JSON has the wrong shape: {error.message}"
    raise CoveyError(Code.PARSE_ERROR, f"{turn.model} gave no usable reply: {problem}", turn.text)


def _validator(schema: dict[str, Any]) -> Any:
    if re.search(rb'"\$ref":"(?!#)|"\$?id":"\w+:', msgspec.json.encode(schema)):
        # The validator would fetch it.
        raise CoveyError(Code.INVALID_ARGUMENTS, "a schema can refer only to its own parts")
    try:
        return fastjsonschema.compile(schema, use_default=False)
    except fastjsonschema.JsonSchemaDefinitionException as error:
        raise CoveyError(Code.INVALID_ARGUMENTS, f"the schema is not valid: {error}") from None


def _json_values(text: str) -> list[Any]:
    """The outermost objects and arrays in prose or fences, or the text itself as one value."""
    with suppress(Malformed):
        return [parse_value(text)]
    values, at = [], 0
    for _ in range(MAX_CANDIDATES):
        opening = _OPENING.search(text, at)
        if opening is None:
            break
        end = end_of_value(text, opening.start())
        with suppress(Malformed):
            values.append(parse_value(text[opening.start() : end]))
        at = end or opening.end()
    return values
