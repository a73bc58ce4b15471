"""Turns what a command did to a checkout into a tree, and sets aside what belongs in none."""

import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from covey_agents.config.workspace import WorkspaceSettings
from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.disk import is_folder, make_way, remove
from covey_agents.executor.sandbox.toolchains import is_venv
from covey_agents.workspace.capture import MB, read_entry
from covey_agents.workspace.exclusions import ignored_paths, secret_paths
from covey_agents.workspace.names import RULE_FILES, folders_above
from covey_agents.workspace.objects import is_git_name
from covey_agents.workspace.products import CACHES, RESIDUE
from covey_agents.workspace.store import EMPTY_FOLDER, EXECUTABLE, FILE, Entry
from covey_protocol.errors import Code, CoveyError


@dataclass
class Harvest:
    extras: list[str] = field(default_factory=list)
    """Paths in the checkout that are in no tree: ignored, secret or oversized."""
    refused: list[str] = field(default_factory=list)
    """Files left out of the tree though nothing ignores them."""


class Harvester:
    def __init__(
        self,
        checkout: Checkout,
        barred: Iterable[str],
        excludes: Mapping[str, str],
        limits: WorkspaceSettings,
    ) -> None:
        """Nothing new enters the tree at or below a `barred` path, or that `excludes` ignores."""
        self._excludes = excludes
        self._checkout, self._store, self._limits = checkout, checkout.store, limits
        self._barred = {path.rstrip("/") for path in barred}
        self._tree, self._harvest = checkout.tree, Harvest()
        self._count = self._bytes = 0

    def run(self) -> Harvest:
        """Afterwards the checkout holds its new tree, and the extras."""
        found = self._checkout.scan()
        self._write(dict.fromkeys(found.gone))
        self._checkout.forget(found.gone)
        for path in self._take(found.changed, tracked=True):
            self._restore(path)
        level = found.new
        while level:
            level = self._add(level)
        self._keep_emptied_folders(found.gone)
        return self._harvest

    def _add(self, paths: list[str]) -> list[str]:
        """Files one level of new paths, and returns the level below."""
        files = self._checkout.files
        wanted = self._wanted(paths)
        self._harvest.extras += [path for path in paths if path not in wanted]
        folders = {path for path in wanted if is_folder(files / path)}
        self._harvest.extras += self._take(sorted(wanted - folders), tracked=False)
        self._write(dict.fromkeys(folders, EMPTY_FOLDER))
        self._checkout.record(self._tree, folders)
        below = []
        for folder in folders:
            (files / folder).chmod(0o755)
            below += [f"{folder}/{child.name}" for child in (files / folder).iterdir()]
        return below

    def _wanted(self, paths: list[str]) -> set[str]:
        files = self._checkout.files
        open_paths = [path for path in paths if not self._is_never_source(path)]
        if not open_paths:
            return set()
        listed = [path + "/" if is_folder(files / path) else path for path in open_paths]
        new_rules = [path for path in listed if path.rpartition("/")[2] in RULE_FILES]
        rules = self._store.write(self._tree, self._read(new_rules, tracked=True))
        ignored = ignored_paths(self._store, rules, listed, self._excludes)
        secret = secret_paths(self._store, rules, listed) - ignored
        self._harvest.refused += sorted(secret)
        return {path.rstrip("/") for path in set(listed) - ignored - secret}

    def _is_never_source(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        if path in self._barred or is_git_name(name) or CACHES.match(name) or RESIDUE.match(name):
            return True
        if any(folder[:-1] in self._barred for folder in folders_above(path)):
            return True
        mode = os.lstat(place := self._checkout.files / path).st_mode
        if stat.S_ISDIR(mode):
            return is_venv(place)
        return not (stat.S_ISREG(mode) or stat.S_ISLNK(mode))

    def _take(self, paths: list[str], tracked: bool) -> list[str]:
        """Puts these files in the tree, and returns those that may not be there."""
        entries = self._read(paths, tracked)
        self._write(entries)
        self._checkout.record(self._tree, entries)
        refused = [path for path in paths if path not in entries]
        self._harvest.refused += refused
        return refused

    def _read(self, paths: list[str], tracked: bool) -> dict[str, Entry]:
        entries, limit = {}, int(self._limits.max_file_mb * MB)
        with self._store.batch() as batch:
            for path in paths:
                status = os.lstat(place := f"{self._checkout.files}/{path}")
                if stat.S_ISREG(status.st_mode):
                    _set_plain_mode(place, status.st_mode)
                self._spend(status.st_size if status.st_size <= limit else 0)
                if entry := read_entry(batch, place, limit, tracked):
                    entries[path] = entry
        return entries

    def _restore(self, path: str) -> None:
        remove(make_way(self._checkout.files, path))
        if entry := self._store.entry(self._tree, path):
            self._checkout.write(path, entry)
        self._checkout.record(self._tree, [path])

    def _keep_emptied_folders(self, gone: list[str]) -> None:
        """A tree loses a folder with its last file; a disk does not."""
        parents = {path.rpartition("/")[0] for path in gone} - {""}
        lost = {path for path in parents if not self._store.entry(self._tree, path)}
        self._write(dict.fromkeys(lost, EMPTY_FOLDER))
        self._checkout.record(self._tree, ())

    def _write(self, edits: dict[str, Entry] | dict[str, None]) -> None:
        self._tree = self._store.write(self._tree, edits)

    def _spend(self, size: int) -> None:
        self._count, self._bytes = self._count + 1, self._bytes + size
        if self._count > self._limits.max_files or self._bytes > self._limits.max_total_mb * MB:
            raise CoveyError(
                Code.TOO_LARGE,
                "the command wrote more than a repository may hold; its changes were dropped",
            )


def _set_plain_mode(place: str, mode: int) -> None:
    """A tree records no other, and the next command must find what a fresh checkout has."""
    plain = EXECUTABLE if mode & stat.S_IXUSR else FILE
    if mode != plain:
        Path(place).chmod(stat.S_IMODE(plain))
