"""Three-way merges. libgit2 does the work, on trees cut down to the paths that changed."""

from collections.abc import Iterable

import pygit2

from covey_agents.workspace.disk import io_error
from covey_agents.workspace.store import EMPTY_FOLDER, EMPTY_TREE, FOLDER, Entry, Store
from covey_agents.workspace.wording import conflict


def merge_trees(store: Store, base: str, ours: str, theirs: str) -> str:
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    paths = {change.path for side in (ours, theirs) for change in store.changes(base, side)}
    parts = [only(store, tree, paths) for tree in (base, ours, theirs)]
    merged = _merge_files(store, *parts)
    files = store.write(ours, {path: new for path, _, new in store.changes(parts[1], merged)})
    return _merge_folders(store, base, ours, theirs, files)


def merge_all(store: Store, ours: str, changes: Iterable[tuple[str, str]]) -> str:
    """Merges each change, a tree before and a tree after, given in the order they were made.

    One merge costs as much as all that both sides hold, so thousands in a row would be quadratic.
    """
    # A change that starts where another ends only lengthens that one.
    spans: list[list[str]] = []
    ending_at: dict[str, list[str]] = {}
    for before, after in changes:
        if (span := ending_at.pop(before, None)) is None:
            spans.append(span := [before, after])
        span[1], ending_at[after] = after, span
    siblings: dict[str, list[str]] = {}
    for before, after in spans:
        siblings.setdefault(before, []).append(after)
    for before, afters in siblings.items():
        ours = merge_trees(store, before, ours, _merge_by_halves(store, before, afters))
    return ours


def only(store: Store, tree: str, paths: set[str]) -> str:
    """A tree of the files and links that `tree` has at `paths`."""
    entries = {path: store.entry(tree, path) for path in paths}
    return store.write(EMPTY_TREE, {p: e for p, e in entries.items() if e and e.mode != FOLDER})


def _merge_by_halves(store: Store, base: str, trees: list[str]) -> str:
    if (half := len(trees) // 2) == 0:
        return trees[0]
    left, right = (_merge_by_halves(store, base, part) for part in (trees[:half], trees[half:]))
    return merge_trees(store, base, left, right)


def _merge_files(store: Store, base: str, ours: str, theirs: str) -> str:
    if ours == base or theirs in (base, ours):
        return theirs if ours == base else ours
    repository = store.repository
    try:
        index = repository.merge_trees(base, ours, theirs)
        if index.conflicts is None:
            return str(index.write_tree(repository))
    except (OSError, pygit2.GitError) as error:
        raise io_error(f"merge in {store.folder}", error) from None
    raise conflict(sorted({side.path for sides in index.conflicts for side in sides if side}))


def _merge_folders(store: Store, base: str, ours: str, theirs: str, merged: str) -> str:
    """Git's merge knows nothing of empty folders, so their coming and going is replayed."""
    edits: dict[str, Entry | None] = {}
    for path, _, new in store.compare(base, ours).folders + store.compare(base, theirs).folders:
        found = store.entry(merged, path)
        if new and found and found.mode != FOLDER:
            raise conflict([path])
        if new == EMPTY_FOLDER and found is None:
            edits[path] = new
        elif new is None and found == EMPTY_FOLDER:
            edits[path] = None
    return store.write(merged, edits)
