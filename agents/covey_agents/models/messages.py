"""A prompt as pydantic-ai's messages, and its response as a reply."""

from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from covey_agents.models import envelope
from covey_agents.models.conversation import Call, Exchange, Prompt, Turn
from covey_agents.models.reply import Meaning, Received

NOTHING = "(no reply)"
"""Stands for an empty message, which providers refuse."""


def messages_of(prompt: Prompt, enveloped: bool) -> list[ModelMessage]:
    system = prompt.system + (envelope.instructions(prompt.tools) if enveloped else "")
    media = [BinaryContent(each.data, media_type=each.media_type) for each in prompt.media]
    opening = UserPromptPart([*media, prompt.opening] if media else prompt.opening)
    head: list[ModelRequestPart] = [SystemPromptPart(system), opening] if system else [opening]
    messages: list[ModelMessage] = [ModelRequest(head)]
    for exchange in prompt.exchanges:
        messages += _enveloped(exchange) if enveloped else _native(exchange)
    return messages


def parameters_of(prompt: Prompt, enveloped: bool, constrained: bool) -> ModelRequestParameters:
    schema = envelope.schema(prompt.tools) if enveloped else prompt.schema
    if schema and constrained:
        return ModelRequestParameters(
            output_mode="native",
            output_object=OutputObjectDefinition(schema, name="reply", strict=False),
            prompted_output_template=False,
        )
    tools = [
        ToolDefinition(
            name=tool.name,
            description=tool.description,
            parameters_json_schema=tool.parameters,
            strict=False,
        )
        for tool in ([] if enveloped else prompt.tools)
    ]
    return ModelRequestParameters(function_tools=tools)


def received(response: ModelResponse, truncated: bool) -> Received:
    parts = response.parts
    text = "".join(part.content for part in parts if isinstance(part, TextPart))
    thought = "\n".join(part.content for part in parts if isinstance(part, ThinkingPart))
    return Received(
        text.encode(errors="replace").decode(),
        thought.encode(errors="replace").decode(),
        [(call.tool_call_id, call.tool_name, call.args) for call in response.tool_calls],
        truncated or response.finish_reason == "length",
    )


def original_of(response: ModelResponse, meaning: Meaning) -> Any:
    """The response to echo, with its calls as they were understood; None if text will do."""
    signed = any(isinstance(part, ThinkingPart) or part.provider_details for part in response.parts)
    # Reasoning that was cut off, or that led to nothing, is refused when it is echoed.
    if not signed or not meaning.calls or response.finish_reason == "length":
        return None
    parts: list[ModelResponsePart] = []
    calls = iter(meaning.calls)
    for part in response.parts:
        if not isinstance(part, ToolCallPart):
            if response.tool_calls or not isinstance(part, TextPart):
                parts.append(part)
        elif call := next(calls, None):
            understood: dict[str, Any] = {"tool_name": call.name, "args": call.arguments}
            parts.append(replace(part, tool_call_id=call.id, **understood))
    if not response.tool_calls:
        parts += _parts(meaning.text, meaning.calls)
    return ModelMessagesTypeAdapter.dump_python([replace(response, parts=parts)], mode="json")


def _parts(text: str, calls: list[Call]) -> list[ModelResponsePart]:
    said: list[ModelResponsePart] = [TextPart(text or NOTHING)] if text or not calls else []
    return said + [ToolCallPart(call.name, call.arguments, call.id) for call in calls]


def _response(turn: Turn) -> ModelMessage:
    if turn.original:
        return ModelMessagesTypeAdapter.validate_python(turn.original)[0]
    return ModelResponse(_parts(turn.text, turn.calls))


def _native(exchange: Exchange) -> list[ModelMessage]:
    calls, results = exchange.turn.calls, list(exchange.results)
    if not calls:
        return [_response(exchange.turn), ModelRequest([UserPromptPart(exchange.remark)])]
    if exchange.remark:  # some chat templates refuse a user's message after a tool's
        results[-1] += f"\n\n{exchange.remark}"
    answers = [
        ToolReturnPart(call.name, result, call.id)
        for call, result in zip(calls, results, strict=True)
    ]
    return [_response(exchange.turn), ModelRequest(answers)]


def _enveloped(exchange: Exchange) -> list[ModelMessage]:
    return [
        ModelResponse([TextPart(envelope.written(exchange.turn))]),
        ModelRequest([UserPromptPart(envelope.results(exchange))]),
    ]
