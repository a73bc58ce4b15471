"""A call outside any goal. It may have to wait for an index, so its progress goes to stderr."""

import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from covey.cli.connection import connect
from covey.cli.output import one_line, say
from covey.cli.progress import Throttle
from covey.sayings import status_line
from covey_bus.calling import output_of
from covey_protocol.facts import Progress, Result

if TYPE_CHECKING:
    import rich.progress


async def call(repo: str, capability: str, /, **args: Any) -> Any:
    """Arguments that are None are left out."""
    given = {name: value for name, value in args.items() if value is not None}
    return output_of(await invoke(repo, capability, given))


async def invoke(repo: str, capability: str, args: dict[str, Any]) -> Result:
    async with connect(repo) as client:
        with ExitStack() as screen:
            return await client.invoke(capability, args, on_progress=_Display(screen).show)


class _Display:
    """A bar on a terminal, and otherwise a line now and then."""

    def __init__(self, screen: ExitStack) -> None:
        self._screen = screen
        self._bar: rich.progress.Progress | None = None
        self._throttle = Throttle()

    def show(self, progress: Progress) -> None:
        if progress.kind != "status":
            return
        if progress.total is None:
            say(one_line(progress.text))
        elif sys.stderr.isatty():
            bar = self._bar = self._bar or self._open_bar()
            text, done, total = one_line(progress.text), progress.done, progress.total
            bar.update(bar.task_ids[0], description=text, completed=done, total=total)
        elif self._throttle.is_due():
            say(one_line(status_line(progress)))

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
