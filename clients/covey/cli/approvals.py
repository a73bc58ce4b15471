"""Asks the user about a call, on the terminal."""

import asyncio
import sys
from typing import Any

import msgspec

from covey.cli.common import say
from covey_protocol.facts import Decision, Question
from covey_protocol.references import as_text


def describe(capability: str, args: dict[str, Any]) -> str:
    if capability == "plan":
        from covey_protocol.plan import Plan
        from covey_protocol.planfile import write_plan

        return write_plan(msgspec.convert(args, Plan)).rstrip()
    return "\n".join([capability, *(f"  {name}: {as_text(value)}" for name, value in args.items())])


async def ask_on_terminal(question: Question, preview: str | None = None) -> Decision:
    """Shows what would happen in full: the user must not approve what they were not shown."""
    say(f"\n{question.reason[:1].upper()}{question.reason[1:]}:")
    say(preview.rstrip("\n") if preview else describe(question.capability, question.args))
    reply = await read_line("Allow? [y]es, [n]o, or say why not: ")
    refused = reply.lower() in ("", "n", "no")
    granted = reply.lower() in ("y", "yes")
    return Decision(key=question.key, granted=granted, reason="" if granted or refused else reply)


async def read_line(prompt: str) -> str:
    """Unlike `input`, it can be cancelled, and the bus stays served while it waits."""
    print(prompt, end="", file=sys.stderr, flush=True)
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip()
