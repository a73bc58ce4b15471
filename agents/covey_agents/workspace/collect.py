"""Frees the objects that no goal, undo or recent snapshot needs."""

import time
from collections.abc import Collection, Iterator
from pathlib import Path

from covey_agents.workspace.disk import io_errors, locked, replace_file
from covey_agents.workspace.ledger import Pin, read_pin, receipt_of
from covey_agents.workspace.store import EMPTY_TREE, Store

DAY = 24 * 3600
# How long an unused tree stays, and how long an applied patch can be undone.
GRACE_SECONDS, UNDO_SECONDS = DAY, 30 * DAY
# A goal that never reported its end stops holding everything back after this.
RUNNING_SECONDS = 30 * DAY


def collect(home: Path) -> None:
    """For an idle moment: collects, unless that was done in the last day."""
    store = Store.at(home)
    last = store.folder / "packed-refs"
    if not last.exists() or last.stat().st_mtime < time.time() - DAY:
        collect_store(store)


def collect_store(
    store: Store, grace: float = GRACE_SECONDS, discard: Collection[str] = ()
) -> None:
    """An unapplied patch is kept unless `discard` names its goal."""
    with io_errors(f"collect {store.folder}"), locked(store.folder / "lock"):
        if any((store.folder / "journals").iterdir()):
            return  # An interrupted apply may need any object.
        now, keep = time.time(), set()
        cutoff = now - grace
        for path, pin in _pins(store):
            if path.name in discard or _has_expired(store, path, pin, now, grace):
                (store.folder / "applied" / path.name).unlink(missing_ok=True)
                path.unlink()
                continue
            layers = receipt_of(store, path.name).layers
            keep |= {pin.base, pin.final or pin.base}
            keep |= {tree for layer in layers for tree in (layer.before, layer.after)}
            if pin.final is None:
                # Its steps' trees have no pin, but all were written after it began.
                cutoff = min(cutoff, path.stat().st_mtime - 60)
        _empty_old_records(store, cutoff - UNDO_SECONDS)
        _prune(store, keep | _leased(store, cutoff, keep), cutoff)


def unapplied(store: Store) -> list[str]:
    """The goals whose patches wait, in whole or in part."""
    changed = ((path.name, pin) for path, pin in _pins(store) if pin.final not in (None, pin.base))
    return [goal for goal, pin in changed if not _is_applied(store, goal, pin)]


def _is_applied(store: Store, goal: str, pin: Pin) -> bool:
    receipt = receipt_of(store, goal)
    return receipt.whole and receipt.final == pin.final


def _pins(store: Store) -> Iterator[tuple[Path, Pin]]:
    for path in sorted((store.folder / "pins").iterdir()):
        if not path.name.startswith("tmp_") and (pin := read_pin(path)):
            yield path, pin


def _has_expired(store: Store, path: Path, pin: Pin, now: float, grace: float) -> bool:
    if pin.final in (None, pin.base):
        return now - path.stat().st_mtime > (grace if pin.final else RUNNING_SECONDS)
    if not _is_applied(store, path.name, pin):
        return False
    return now - (store.folder / "applied" / path.name).stat().st_mtime > UNDO_SECONDS


def _leased(store: Store, cutoff: float, pinned: set[str]) -> set[str]:
    leases = list((store.folder / "leases").iterdir())
    fresh = {p.name for p in leases if p.name in pinned or p.stat().st_mtime >= cutoff}
    for lease in leases:
        if lease.name not in fresh:
            lease.unlink()
    return {name for name in fresh if not name.startswith("tmp_")}


def _empty_old_records(store: Store, cutoff: float) -> None:
    """The name stays: it says that the repository is one of this user's."""
    for record in (store.folder / "snapshots").iterdir():
        if record.stat().st_mtime < cutoff:
            replace_file(record, b"")


def _prune(store: Store, keep: set[str], cutoff: float) -> None:
    """Git also keeps what was written after `cutoff`, and all that it refers to."""
    present = sorted(tree for tree in keep - {EMPTY_TREE} if store.has(tree))
    refs = "".join(f"{tree} refs/keep/{tree}\n" for tree in present)
    replace_file(store.folder / "packed-refs", refs.encode(), durable=True)
    moment = f"@{int(cutoff)} +0000"
    repack = ("repack", "-A", "-d", "-q", "-n", "--window=0", f"--unpack-unreachable={moment}")
    store.git.run("prune", f"--expire={moment}")  # First, since repacking needs room.
    store.git.run("-c", "repack.writeBitmaps=false", *repack)
    (store.folder / "packed-refs").touch()  # Tells every open store to look again.
