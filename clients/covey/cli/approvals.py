"""Asks the user about a call, on the terminal."""

import asyncio
import sys
import termios

from covey.cli.output import say
from covey.wording import in_full
from covey_protocol.facts import Decision, Question


async def ask_on_terminal(question: Question, preview: str | None = None) -> Decision:
    # What was typed before the question is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    say(f"\nApproval is needed, as {question.reason}:")
    say(preview.rstrip("\n") if preview else in_full(question))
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
    except asyncio.CancelledError:
        say()  # Ends the prompt's line.
        raise
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip()
