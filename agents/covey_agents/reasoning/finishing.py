"""An answer sent along with the last edits and tests, which saves the turn that only says "done".

The model wrote it without seeing their results, so it stands only if they hold no surprise.
"""

import re
from collections.abc import Container

from covey_agents.models.conversation import Call, Tool
from covey_agents.reasoning.observations import is_command
from covey_protocol.facts import Result

FINISH = Tool(
    "finish_if_ok",
    "Send this with your last edits and tests. It ends the task if all those calls succeed, "
    "commands with exit code 0 and no | or ; to hide a failure. Otherwise you get their results.",
    {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]},
    native_only=True,
)

_QUOTED = re.compile(r"""<<-?\s*['"]?(\w+).*?\n\1$|'[^']*'|"(?:[^"\\]|\\.)*+\"""", re.M | re.S)
_HIDES_FAILURE = re.compile(r"[|;\n]")


def objection(calls: list[Call], results: dict[str, Result], reading: Container[str]) -> str | None:
    """Why the model has to see these results, which are by call id, before it finishes."""
    for call in calls:
        if call.name == FINISH.name:
            if not call.arguments["answer"].strip():
                return "the answer is empty"
        elif call.name in reading or call.id not in results:
            return f"you had not seen the result of {call.name}"
        elif surprise := _surprise(call, results[call.id]):
            return surprise
    return None


def _surprise(call: Call, result: Result) -> str | None:
    output = result.output
    if result.error or (is_command(output) and output["exit_code"] != 0):
        return f"{call.name} failed"
    if is_command(output):
        bare = _QUOTED.sub("", str(call.arguments.get("command", "")).strip())
        return "a |, ; or new line can hide a failure" if _HIDES_FAILURE.search(bare) else None
    return f"{call.name} gave a warning" if "Warning:" in str(output) else None
