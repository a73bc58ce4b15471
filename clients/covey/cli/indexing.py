"""Calls that may have to wait for an index, with its progress on stderr."""

import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from covey.cli.common import connect, one_line, say
from covey.cli.progress import STATUS_SECONDS, counted
from covey_protocol.errors import CoveyError
from covey_protocol.facts import Progress

if TYPE_CHECKING:
    import rich.progress


async def call_with_progress(repo: str, capability: str, args: dict[str, Any]) -> Any:
    async with connect(repo) as client:
        with ExitStack() as screen:
            result = await client.invoke(capability, args, on_progress=_Display(screen).show)
    if result.error:
        raise CoveyError.of(result.error)
    return result.output


class _Display:
    """A bar on a terminal, and otherwise a line now and then."""

    def __init__(self, screen: ExitStack) -> None:
        self._screen = screen
        self._bar: rich.progress.Progress | None = None
        self._said_at = 0.0

    def show(self, progress: Progress) -> None:
        if progress.total is None:
            say(one_line(progress.text))
        elif sys.stderr.isatty():
            bar = self._bar = self._bar or self._open_bar()
            text, done, total = one_line(progress.text), progress.done, progress.total
            bar.update(bar.task_ids[0], description=text, completed=done, total=total)
        elif time.monotonic() - self._said_at > STATUS_SECONDS:
            self._said_at = time.monotonic()
            say(one_line(counted(progress)))

    def _open_bar(self) -> "rich.progress.Progress":
        from rich import console, progress

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
        )
        bar.add_task("")
        return self._screen.enter_context(bar)
