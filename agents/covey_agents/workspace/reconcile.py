"""Plans a change against the files as they are now, merging the user's edits."""

import os
import stat
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from covey_agents.workspace.disk import io_errors
from covey_agents.workspace.journal import FOREIGN, Step, Version, is_folder, look
from covey_agents.workspace.merge import only
from covey_agents.workspace.names import RULE_FILES, folders_above
from covey_agents.workspace.objects import mode_of
from covey_agents.workspace.store import EMPTY_TREE, EXECUTABLE, LINK, Change, Entry, Store
from covey_agents.workspace.wording import conflict, shown
from covey_protocol.errors import Code, CoveyError


class Reconciled(NamedTuple):
    before: str
    """A tree of only the files involved, as they are on disk."""
    after: str
    steps: list[Step]
    make: list[bytes]
    prune: list[bytes]
    folder_permissions: dict[bytes, int]


def reconcile(
    store: Store,
    root: Path,
    moves: list[tuple[str, str]],
    *,
    make: Collection[str],
    prune: Collection[str],
    permissions: Mapping[bytes, int],
) -> Reconciled:
    """What it takes to make each move, from one tree to another, on disk. Raises `conflict`.

    Folders in `make` will exist, and those in `prune` will go if nothing is left in them.
    """
    wanted = [change for old, new in moves for change in store.changes(old, new)]
    wanted = _sparing_rules(root, wanted, set(prune))
    before, clashes = _read_disk(store, root, wanted)
    after, paths = before, {change.path for change in wanted} - set(clashes)
    try:
        for old, new in moves:
            after = store.merge(only(store, old, paths), after, only(store, new, paths))
    except CoveyError as error:
        if error.code != Code.CONFLICT:
            raise
        clashes += error.details
    changes = store.changes(before, after)
    deleted = {path for path, _, new in changes if new is None}
    written = {path for path, _, new in changes if new}
    needed = {*make, *(above[:-1] for path in (*written, *make) for above in folders_above(path))}
    to_make = sorted(folder for folder in needed if not is_folder(root, folder))
    to_prune = _emptied(root, set(prune) - needed, deleted)
    clashes += [path for path in to_make if look(root, path)[0] and path not in deleted]
    clashes += [path for path in written if is_folder(root, path) and path not in to_prune]
    if clashes:
        raise conflict(sorted(set(clashes)))
    return Reconciled(
        before,
        after,
        _steps(root, changes, permissions),
        [*map(os.fsencode, to_make)],
        [*map(os.fsencode, to_prune)],
        {**permissions, **_folder_permissions(root, changes, to_prune)},
    )


def _sparing_rules(root: Path, wanted: list[Change], prune: set[str]) -> list[Change]:
    """What stays behind in a folder that was to go must stay ignored and withheld."""
    going = {path for path, _, new in wanted if new is None}
    staying = prune.difference(_emptied(root, prune, going))
    spared = going & {f"{folder}/{name}" for folder in staying for name in RULE_FILES}
    return [change for change in wanted if change.path not in spared]


def _read_disk(store: Store, root: Path, wanted: list[Change]) -> tuple[str, list[str]]:
    """The files involved as a tree, and the paths where something stands in the way."""
    expected = {change.path for change in wanted if change.old}
    known = {(path, entry) for path, *sides in wanted for entry in sides}
    entries: dict[str, Entry] = {}
    clashes = []
    with store.batch() as batch:
        for path in {change.path for change in wanted}:
            with io_errors(f"read {shown(path)}"):
                entry, data = look(root, path)
            if entry is None:
                continue
            if (path, entry) not in known:
                # What the snapshot did not hold may be a secret: it is neither stored nor merged.
                if path not in expected or entry == FOREIGN:
                    clashes.append(path)
                    continue
                batch.blob(data)
            entries[path] = entry
        return batch.write(EMPTY_TREE, entries), clashes


def _emptied(root: Path, folders: set[str], deleted: set[str]) -> list[str]:
    gone = set(deleted)
    for folder in sorted(folders, reverse=True):
        if is_folder(root, folder) and all(
            f"{folder}/{child.name}" in gone for child in (root / folder).iterdir()
        ):
            gone.add(folder)
    return sorted(gone - deleted)


def _steps(root: Path, changes: list[Change], remembered: Mapping[bytes, int]) -> list[Step]:
    olds = {
        path: Version(old, stat.S_IMODE((root / path).lstat().st_mode))
        for path, old, _ in changes
        if old
    }
    moved = {old: olds[path].permissions for path, old, new in changes if old and not new}
    steps = []
    for path, old, new in changes:
        version = None
        if new:
            current = olds[path].permissions if old and old.mode != LINK else moved.get(new)
            version = Version(new, _permissions(new, current, remembered.get(os.fsencode(path))))
        steps.append(Step(os.fsencode(path), olds.get(path), version))
    return steps


def _folder_permissions(root: Path, changes: list[Change], pruned: list[str]) -> dict[bytes, int]:
    """Of the folders that go, and of those that their files move to: a private one stays so."""
    bits = {f"{folder}/": stat.S_IMODE((root / folder).lstat().st_mode) for folder in pruned}
    origins = {old: path for path, old, new in changes if old and not new}
    inherited: dict[str, int] = {}
    for path, _, new in changes:
        if new and new in origins:
            pairs = zip(folders_above(origins[new])[::-1], folders_above(path)[::-1], strict=False)
            inherited |= {target: bits[source] for source, target in pairs if source in bits}
    return {os.fsencode(folder[:-1]): mode for folder, mode in (inherited | bits).items()}


def _permissions(entry: Entry, current: int | None, remembered: int | None) -> int | None:
    """A file keeps its permissions, but for an intended change to the executable bit."""
    for bits in (current, remembered):
        if bits is not None and mode_of(bits) == entry.mode:
            return bits
    if current is None:
        return None
    if entry.mode == EXECUTABLE:  # For the owner, and for whoever may read it.
        return current | 0o100 | (current & 0o044) >> 2
    return current & ~0o111
