"""What Ctrl-C does. Handlers nest: the innermost one gets it."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def on_interrupt(handle: Callable[[], object]) -> Iterator[None]:
    """For one Ctrl-C. A second goes to the handler outside this one."""
    loop, outer = asyncio.get_running_loop(), signal.getsignal(signal.SIGINT)

    def interrupted(*_: object) -> None:
        signal.signal(signal.SIGINT, outer)
        loop.call_soon_threadsafe(handle)

    signal.signal(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, outer)


async def interruptible(work: Coroutine[Any, Any, None]) -> bool:
    """False if Ctrl-C cut the work short."""
    task = asyncio.create_task(work)
    with on_interrupt(task.cancel):
        await asyncio.wait([task])
    if not task.cancelled():
        task.result()
    return not task.cancelled()
