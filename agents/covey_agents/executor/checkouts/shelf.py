"""Where a goal keeps, between its commands, all that they left outside the tree.

An item is a path in a checkout's folder: a build product, the scratch home, `.git`, an overlay's
changes. It is moved in for a command and back afterwards, which costs nothing however large it
is. A command that runs while another has the item gets a copy.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from covey_agents.executor.checkouts import disk
from covey_agents.executor.checkouts.timeline import Timeline
from covey_agents.workspace.disk import digest, locked, replace_file


class Ledger(Struct):
    """Paths are bytes, since a file's name need not be valid text."""

    items: dict[bytes, bytes | None] = {}
    """Each item, and the checkout that has it now."""
    timeline: Timeline = msgspec.field(default_factory=Timeline)
    dated: dict[bytes, int] = {}
    """The user's own times for sources, which the user's products are to be compared with."""
    given: list[str] = []
    """The products that the goal has been given."""
    mounted: list[str] = []
    """Those of them that are not copied."""
    secrets: list[bytes] = []
    """Files inside those that commands may not read."""
    removed: set[bytes] = set()
    """Products that were removed for being out of date."""


class Shelf:
    def __init__(self, home: Path, goal: str) -> None:
        self.goal = goal
        self.folder = disk.area(home, "goals") / digest(goal)

    @contextmanager
    def opened(self) -> Iterator[Ledger]:
        (self.folder / "items").mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self.folder / "lock"):
            try:
                ledger = msgspec.msgpack.decode((self.folder / "ledger").read_bytes(), type=Ledger)
            except (FileNotFoundError, msgspec.DecodeError):
                ledger = Ledger()
            try:
                yield ledger
            finally:
                replace_file(self.folder / "ledger", msgspec.msgpack.encode(ledger))

    def lend(self, ledger: Ledger, checkout: Path, fits: Callable[[str], bool]) -> list[str]:
        """Puts the items that fit into a checkout's folder, and returns them."""
        lent = sorted(filter(fits, map(os.fsdecode, ledger.items)))
        for item in lent:
            key, target = os.fsencode(item), disk.make_way(checkout, item)
            if holder := ledger.items[key]:
                disk.copy(Path(os.fsdecode(holder)), item, target)
            elif os.path.lexists(self._place(item)):
                disk.move_into(self._place(item), target)
                ledger.items[key] = os.fsencode(checkout)
        return lent

    def take_back(self, ledger: Ledger, checkout: Path, items: Iterable[str], since: int) -> None:
        """Takes these items out of the checkout. Any other that it was lent has been deleted."""
        holder = os.fsencode(checkout)
        for item in items:
            key, source, place = os.fsencode(item), checkout / item, self._place(item)
            if ledger.items.get(key, holder) != holder and not _changed(source, since):
                disk.remove(source)
                continue
            if os.path.lexists(place):  # A command that ran alongside this one left it.
                disk.move_into(place, source)
            disk.move_into(source, place)
            ledger.items[key] = None
        ledger.items = {key: held for key, held in ledger.items.items() if held != holder}

    def recover(self, checkout: Path) -> None:
        """Takes back what was lent to a command whose executor died."""
        if not self.folder.exists():
            return
        with self.opened() as ledger:
            held = [os.fsdecode(k) for k, at in ledger.items.items() if at == os.fsencode(checkout)]
            # The command may have put a link in place of a folder above an item.
            present = [item for item in held if os.path.lexists(disk.make_way(checkout, item))]
            self.take_back(ledger, checkout, present, time.time_ns())

    def output_file(self, key: str) -> Path:
        return self.folder / f"output-{digest(key)}"

    def _place(self, item: str) -> Path:
        return self.folder / "items" / digest(item)


def _changed(path: Path, since: int) -> bool:
    # Not the ctime, which mounting an overlay moves.
    return any(status.st_mtime_ns > since for _, status in disk.walk(path))
