"""What the store remembers of each goal: the trees to keep, and what was applied from them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from covey_agents.workspace.disk import io_errors, replace_file
from covey_agents.workspace.objects import check_id
from covey_agents.workspace.store import EMPTY_TREE, Store
from covey_protocol.errors import Code, CoveyError

T = TypeVar("T")


class Pin(Struct, frozen=True):
    base: str
    final: str | None = None
    """Absent while the goal runs."""
    version: Literal[1] = 1


class Layer(Struct, frozen=True):
    """One apply. The trees hold only the files involved."""

    before: str
    after: str
    made: list[bytes]
    pruned: list[bytes]
    permissions: dict[bytes, int]


class Receipt(Struct, frozen=True):
    root: str = ""
    layers: list[Layer] = []
    final: str = ""
    """The tree whose patch was applied. A retried goal ends on another."""
    whole: bool = False
    """All of the patch is applied, not only a selection."""
    undone: bool = False
    version: Literal[1] = 1


def pin(store: Store, goal: str, base: str, final: str | None) -> None:
    """Keeps a goal's trees from collection: all while it runs, then its patch until applied."""
    wanted = Pin(check_id(base), final and check_id(final))
    with io_errors(f"write to {store.folder}"):
        if has_patch := final not in (None, base):
            store.sync()
        path = goal_file(store, "pins", goal)
        replace_file(path, msgspec.msgpack.encode(wanted), durable=has_patch)


def read_pin(path: Path) -> Pin | None:
    try:
        return load(path, Pin)
    except CoveyError:
        if path.read_bytes().strip(b"\0"):
            raise
        return Pin(EMPTY_TREE)  # A power cut emptied it, so it held no patch yet.


@contextmanager
def submitting(store: Store, goal: str, base: str) -> Iterator[None]:
    """Pins a goal before it can start, and takes that back if it is refused."""
    path = goal_file(store, "pins", goal)
    earlier = read_pin(path)
    pin(store, goal, base, None)
    try:
        yield
    except CoveyError:
        pin(store, goal, base, earlier.final if earlier else base)
        raise


def settle(store: Store, goal: str, base: str, final: str) -> None:
    """Records the end of a goal that was submitted here: its coordinator may be elsewhere."""
    try:
        running = load(goal_file(store, "pins", goal), Pin) == Pin(base)
    except CoveyError:  # A power cut tore it.
        running = True
    if running:
        # On a full disk the patch must still be shown. A running goal's trees are kept too.
        with suppress(CoveyError):
            pin(store, goal, base, final)


def receipt_of(store: Store, goal: str) -> Receipt:
    return load(goal_file(store, "applied", goal), Receipt) or Receipt()


def goal_file(store: Store, kind: str, goal: str) -> Path:
    if not re.fullmatch(r"[\w-]{1,100}", goal, re.ASCII):
        raise CoveyError(Code.UNKNOWN_GOAL, f"{goal!r} is not a goal's id")
    return store.folder / kind / goal


def load(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise CoveyError(Code.CORRUPT, f"cannot read {path}: {error}") from None
