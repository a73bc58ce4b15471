"""A plug-in agent for tests of the runtime. `python -m tests.support.toolbox [KEY=VALUE...]`."""

import asyncio
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from covey import Agent, Context, CoveyError

labels = dict(label.split("=") for label in sys.argv[1:])
concurrency = int(labels.pop("concurrency", 0)) or None
agent = Agent(labels.pop("role", "toolbox"), concurrency=concurrency, labels=labels)


def tally(path):
    """Leaves a mark that this ran, and returns how many there are."""
    with Path(path).open("a") as marks:
        marks.write(f"{os.getpid()}\n")
    return len(Path(path).read_text().split())


@agent.capability(effect="read")
async def shout(text: str) -> str:
    """Upper-case a text."""
    return text.upper()


@agent.capability(effect="read")
async def echo(value=None):
    return value


@agent.capability(effect="read")
async def add(numbers: list[int], negate: bool = False) -> int:
    return -sum(numbers) if negate else sum(numbers)


@agent.capability(effect="read")
async def whoami(ctx: Context) -> str:
    return ctx.agent_id


@agent.capability(effect="read")
async def last_word(ctx: Context) -> None:
    ctx.progress("goodbye")


@agent.capability(effect="read")
async def big(size: int) -> str:
    return "x" * size


@agent.capability(effect="read")
async def gate(ctx: Context, marks: str, until: str, others: int = 0) -> int:
    """Waits for a file, or for that many marks."""
    tally(marks)
    ctx.progress("at the gate")
    try:
        while not Path(until).exists() and not 0 < others <= len(Path(marks).read_text().split()):
            await asyncio.sleep(0.02)
    except asyncio.CancelledError:
        Path(f"{marks}.cancelled").touch()
        raise
    return os.getpid()


@agent.capability(effect="read")
async def deaf(until: str, blocking: bool) -> None:
    while not Path(until).exists():
        if blocking:
            time.sleep(0.02)
        else:
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(0.02)


@agent.capability(effect="read")
async def hog(marks: str, seconds: float) -> int:
    """Never yields to the event loop."""
    count = tally(marks)
    time.sleep(seconds)
    return count


@agent.capability(effect="read")
def flaky(marks: str, failures: int) -> int:
    if (count := tally(marks)) <= failures:
        raise CoveyError("flaked", f"try {count} failed")
    return count


@agent.capability(effect="read")
def buggy() -> float:
    return 1 / 0


@agent.capability(effect="read")
def exhausted():
    return next(iter([]))


@agent.capability(effect="read")
def quitter():
    sys.exit(3)


@agent.capability(effect="read")
def unsendable():
    return object()


@agent.capability(effect="read")
async def poison(marks: str) -> None:
    tally(marks)
    os.kill(os.getpid(), signal.SIGKILL)


@agent.capability(effect="read", once=True)
async def charge(marks: str, until: str) -> None:
    tally(marks)
    while not Path(until).exists():
        await asyncio.sleep(0.02)


@agent.capability(effect="read")
async def countdown(ctx: Context, n: int) -> int:
    return await ctx.call("countdown", n=n - 1) + 1 if n else 0


@agent.capability(effect="read")
def relay(ctx: Context, capability: str, args: dict):
    return ctx.wait(ctx.call(capability, **args))


@agent.capability(effect="read")
async def resumable(ctx: Context, marks: str, gate_marks: str, until: str) -> list[int]:
    async def costly():
        return tally(marks)

    first = await ctx.record("costly", costly, int)
    second = await ctx.call("flaky", marks=marks, failures=0)
    total = await ctx.update("total", lambda n: n + 1, 0)
    await gate(ctx, gate_marks, until)
    return [first, second, total]


@agent.capability(effect="read")
async def increment(ctx: Context, times: int) -> int:
    for _ in range(times):
        await ctx.update("counter", lambda n: n + 1, 0)
    return await ctx.shared("counter", 0)


@agent.capability(effect="write")
async def deploy(marks: str) -> int:
    """Has effects outside the staged tree."""
    return tally(marks)


@agent.capability(effect="read")
async def careful(ctx: Context) -> str:
    await ctx.approve("this needs a second look")
    return "approved"


if __name__ == "__main__":
    agent.run()
