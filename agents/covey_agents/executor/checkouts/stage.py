"""Readies a checkout for one command, and clears up after it. Blocking: call it from a thread."""

import os
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from covey_agents.config.settings import Settings
from covey_agents.executor.checkouts import disk, installs, pool
from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.gitview import GitView
from covey_agents.executor.checkouts.harvest import Harvester
from covey_agents.executor.checkouts.products import Products, Supplies
from covey_agents.executor.checkouts.shelf import Ledger, Shelf
from covey_agents.executor.checkouts.staleness import Edits, is_extension
from covey_agents.executor.checkouts.surroundings import Job, Surroundings
from covey_agents.executor.sandbox.backends import Sandbox
from covey_agents.executor.sandbox.box import Box, is_within
from covey_agents.workspace.products import folders_above
from covey_agents.workspace.store import FOLDER
from covey_agents.workspace.wording import shown

FILES = "files/"


@dataclass
class Aftermath:
    tree: str
    changed: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    doubt: str | None = None
    """Why the command may have run code other than the tree's."""


class Stage:
    def __init__(self, settings: Settings, sandbox: Sandbox, job: Job, checkout: Checkout) -> None:
        self._settings, self._sandbox, self._job, self._checkout = settings, sandbox, job, checkout
        self._store, self._shelf = checkout.store, Shelf(settings.home, job.goal)
        self._around = Surroundings(settings, sandbox, job, checkout)
        self._supplies, self._lent, self._started = Supplies(), list[str](), 0
        self._removed: list[str] = []
        self.held = ExitStack()
        """What to let go of at the end, whatever happened."""

    @property
    def is_open(self) -> bool:
        return self._started > 0

    def open(self) -> Box:
        checkout, job = self._checkout, self._job
        git = GitView(self._settings.home, self._store, job.workspace, job.base)
        self.held.enter_context(git.in_use())
        pool.begin(self._settings.home, checkout, job.goal)
        checkout.move_to(job.tree)
        products = Products(checkout, self._sandbox, job.origins, self._around.place)
        with self._shelf.opened() as ledger:
            self._lent = self._shelf.lend(ledger, checkout.folder, self._fits)
            products.give(ledger, job.base)
            self._note_edits(ledger, job.tree)
            checkout.date(_decoded(ledger.dated | ledger.edited))
            edits = Edits(_decoded(ledger.edited))
            self._remove_stale(ledger, edits)
            self._supplies = products.supply(ledger, job.base, edits)
            self._removed = sorted(map(os.fsdecode, ledger.removed))
        if not disk.is_folder(checkout.files / ".git"):
            disk.remove(checkout.files / ".git")
            objects_at = self._around.objects_at(git.objects)
            git.create(checkout.files / ".git", objects_at, list(job.origins))
        box = self._around.box(self._supplies, git.objects)
        checkout.settle()
        self._started = time.time_ns()
        return box

    def close(self) -> Aftermath:
        checkout, job = self._checkout, self._job
        lent = (item.removeprefix(FILES) for item in self._lent if item.startswith(FILES))
        excluded = [*job.workspace.withheld, *job.workspace.products, *job.origins, *lent]
        # Folders made only to hold products may be ignored by rules that are not in the tree.
        holders = {folder[:-1] for path in job.origins for folder in folders_above(path)}
        excluded += (path for path in holders if not self._store.entry(job.base, path))
        harvest = Harvester(checkout, excluded, self._settings.workspace).run()
        changed = [path for path, _, _ in self._store.changes(job.tree, checkout.tree)]
        missing = [path for path in self._removed if not os.path.lexists(checkout.files / path)]
        stale = sorted({*missing, *self._supplies.stale})
        doubt = self._doubt(stale)
        if job.lasting:
            self._shelve(harvest.extras, changed)
        else:
            for path in harvest.extras:
                disk.remove(checkout.files / path)
            disk.remove(self._shelf.folder)
        pool.finish(checkout)
        return Aftermath(checkout.tree, changed, harvest.refused, stale, doubt)

    def close_in_place(self) -> list[str]:
        """For a checkout that is kept as the command left it. Returns the paths that it added."""
        added = self._checkout.scan().new
        pool.remove_temp_folder(self._checkout.folder)
        disk.remove(self._shelf.folder)
        return [path for path in added if path != ".git" and path not in self._job.origins]

    def _shelve(self, extras: list[str], changed: list[str]) -> None:
        checkout = self._checkout
        uppers = (Path(overlay["upper"]).name for overlay in self._supplies.overlays)
        items = {"home", *(FILES + path for path in extras), *(f"upper/{name}" for name in uppers)}
        items.update(item for item in self._lent if item.startswith("upper/"))
        with self._shelf.opened() as ledger:
            self._note_edits(ledger, self._job.tree)
            for path in changed:
                exists = self._store.entry(checkout.tree, path)
                when = os.lstat(checkout.files / path).st_mtime_ns if exists else time.time_ns()
                ledger.edited[os.fsencode(path)] = min(max(when, self._started), time.time_ns())
            ledger.tree = checkout.tree
            self._shelf.take_back(ledger, checkout.folder, sorted(items), self._started)

    def _fits(self, item: str) -> bool:
        """An item waits on the shelf while the tree has no place for it."""
        if not item.startswith(FILES):
            return True
        path, tree = item.removeprefix(FILES), self._job.tree
        parent, own = (self._store.entry(tree, p) for p in (path.rpartition("/")[0], path))
        return parent is not None and parent.mode == FOLDER and (own is None or own.mode == FOLDER)

    def _note_edits(self, ledger: Ledger, tree: str) -> None:
        now = time.time_ns()
        for path, _, _ in self._store.changes(ledger.tree or self._job.base, tree):
            ledger.edited[os.fsencode(path)] = now
        ledger.tree = tree

    def _remove_stale(self, ledger: Ledger, edits: Edits) -> None:
        files, tree = self._checkout.files, self._job.tree
        items = (item for item in map(os.fsdecode, ledger.items) if item.startswith(FILES))
        paths = (item.removeprefix(FILES) for item in items if self._fits(item))
        stale = [
            path
            for product in paths
            if product != ".git"
            for path in edits.outdated(files, product)
            if not self._store.entry(tree, path)
        ]
        for path in stale:
            disk.remove(disk.make_way(files, path))
        ledger.removed.update(os.fsencode(path) for path in stale if "__pycache__" not in path)

    def _doubt(self, stale: list[str]) -> str | None:
        job, place, files = self._job, self._around.place, self._checkout.files
        edited = [path for path, _, _ in self._store.changes(job.base, job.tree)]
        if not edited:
            return None
        if extension := next(filter(is_extension, stale), None):
            return f"{shown(extension)} is out of date and was left out; the check must rebuild it"
        if self._sandbox.name == "none" and self._around.editable_folders:
            return "without a sandbox, the editable install can still import the original files"
        root = Path(job.workspace.root)
        sites = installs.site_folders({*self._around.venvs, *map(Path, files.glob("*venv"))})
        roots = {root, place, *job.origins.values()}
        copies = (copy for at in roots for copy in installs.installed_copies(sites, at, edited))
        if path := installs.outdated_copy(copies, files, self._as_seen):
            return (
                f"the virtualenv holds an older copy of {shown(path)}; install the project editable"
            )
        return None

    def _as_seen(self, path: Path) -> Path:
        """Where the command's own version of one of the user's files is."""
        for overlay in self._supplies.overlays:
            if is_within(path, lower := Path(overlay["lower"])):
                changed = Path(overlay["upper"], path.relative_to(lower))
                return changed if os.path.lexists(changed) else path
        return path


def _decoded(times: dict[bytes, int]) -> dict[str, int]:
    return {os.fsdecode(path): when for path, when in times.items()}
