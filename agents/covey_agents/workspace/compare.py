"""What differs between two trees. Pure."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from covey_agents.workspace.objects import (
    EMPTY_FOLDER,
    MAX_DEPTH,
    MAX_ENTRIES,
    Change,
    Entry,
    file_and_folder,
)
from covey_protocol.errors import Code, CoveyError


class Comparison(NamedTuple):
    files: list[Change]
    """The files and links that differ."""
    folders: list[Change]
    """The folders, empty or not, that only one of the trees has. Parents come first."""


def compare_trees(listing: Callable[[str], Mapping[str, Entry]], old: str, new: str) -> Comparison:
    files: list[Change] = []
    folders: list[Change] = []

    def visit(prefix: str, old: str, new: str, depth: int) -> None:
        if depth > MAX_DEPTH or len(files) + len(folders) > MAX_ENTRIES:
            raise CoveyError(Code.TOO_LARGE, "the tree is too deep or has too many entries")
        olds, news = listing(old), listing(new)
        for name in sorted(olds.keys() | news.keys()):
            was, now = olds.get(name), news.get(name)
            if was == now:
                continue
            old_file, old_folder = file_and_folder(was)
            new_file, new_folder = file_and_folder(now)
            if old_file or new_file:
                files.append(Change(prefix + name, old_file, new_file))
            if bool(old_folder) != bool(new_folder):
                folders.append(Change(prefix + name, old_folder, new_folder))
            if old_folder or new_folder:
                below = (old_folder or EMPTY_FOLDER).id, (new_folder or EMPTY_FOLDER).id
                visit(f"{prefix}{name}/", *below, depth + 1)

    visit("", old, new, 0)
    return Comparison(files, folders)
