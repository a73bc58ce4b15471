"""Decides what a reply means: calls to run, an answer, or a problem to tell the model about."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from covey_agents.models import envelope
from covey_agents.models.arguments import Malformed, fitted, parse_arguments
from covey_agents.models.conversation import Call, Prompt, Tool
from covey_agents.models.reply_text import split_reply

MAX_CALLS = 64
CUT_OFF = "the reply was cut off at the length limit; do less at once, or write in smaller parts"
EMPTY = "the reply held neither a tool call nor an answer"


@dataclass
class Received:
    """A reply as the server sent it."""

    text: str = ""
    thought: str = ""
    calls: list[tuple[str, str, Any]] = field(default_factory=list)
    """The id, name and arguments of each call that the server parsed."""
    truncated: bool = False


@dataclass
class Meaning:
    text: str
    thought: str
    calls: list[Call]
    problem: str | None


def interpret(reply: Received, prompt: Prompt, enveloped: bool = False) -> Meaning:
    tools = {tool.name: tool for tool in prompt.tools}
    # Beside calls that the server parsed, a call in the text is a copy or a quotation.
    parts = split_reply(reply.text, tools if tools and not reply.calls else None)
    asked = reply.calls or [("", call.name, call.arguments) for call in parts.calls]
    text = envelope.answer_in(parts.text) if enveloped and not asked else parts.text

    taken = {call.id for exchange in prompt.exchanges for call in exchange.turn.calls}
    calls = [
        _call(_unique(call_id, taken), name, arguments, tools, reply.truncated)
        for call_id, name, arguments in asked[:MAX_CALLS]
    ]
    problems = (
        CUT_OFF if reply.truncated else None,
        None if reply.calls else parts.problem,
        f"a reply may hold at most {MAX_CALLS} calls" if len(asked) > MAX_CALLS else None,
        *(call.problem for call in calls),
        None if calls or text else EMPTY,
    )
    thought = "\n".join(filter(None, (reply.thought.strip(), parts.thought)))
    return Meaning(text, thought, calls, next(filter(None, problems), None))


def _call(call_id: str, name: str, raw: Any, tools: dict[str, Tool], truncated: bool) -> Call:
    if truncated:
        return Call(call_id, name, {}, CUT_OFF)
    arguments: dict[str, Any] = {}
    try:
        arguments = parse_arguments(raw)
        if name not in tools:
            raise Malformed(f"there is no tool '{name}'; the tools are {', '.join(tools)}")
        return Call(call_id, name, fitted(arguments, tools[name]))
    except Malformed as error:
        return Call(call_id, name or "unnamed", arguments, str(error))


def _unique(call_id: str, taken: set[str]) -> str:
    # Nine letters and digits is the one form that every provider takes.
    call_id = call_id if call_id and call_id not in taken else secrets.token_hex(5)[:9]
    taken.add(call_id)
    return call_id
