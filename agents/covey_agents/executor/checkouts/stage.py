"""Readies a checkout for one command, and clears up after it. Blocking: call it from a thread."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from covey_agents.config.settings import Settings
from covey_agents.executor.checkouts import disk, handwork, installs, pool
from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.gitview import GitView
from covey_agents.executor.checkouts.harvest import Harvester
from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.kinship import sources_named
from covey_agents.executor.checkouts.products import Products, Supplies
from covey_agents.executor.checkouts.shelf import Ledger, Shelf
from covey_agents.executor.checkouts.staleness import Edits, is_extension, output_files
from covey_agents.executor.checkouts.surroundings import Surroundings
from covey_agents.executor.checkouts.suspicion import Suspicion
from covey_agents.executor.checkouts.timeline import decoded
from covey_agents.executor.sandbox.backends import Sandbox
from covey_agents.executor.sandbox.box import Box
from covey_agents.workspace.names import folders_above
from covey_agents.workspace.store import FOLDER
from covey_agents.workspace.wording import shown

FILES = "files/"


@dataclass
class Aftermath:
    tree: str
    changed: list[str]
    refused: list[str]
    stale: list[str]
    doubt: str | None
    """Why the command may have run code other than the tree's."""
    suspicion: str | None
    """The same, judged by what it read. That says nothing of a command that only looks around."""
    suspects: list[str]
    """The old products that it used, and that an edit may have put out of date."""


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
        with ThreadPoolExecutor(1) as meanwhile:
            prepared = meanwhile.submit(git.prepare)
            pool.begin(self._settings.home, checkout, job.goal)
            checkout.move_to(job.tree)
            prepared.result()
        products = Products(checkout, self._sandbox, job, self._around.place)
        with self._shelf.opened() as ledger:
            self._lent = self._shelf.lend(ledger, checkout.folder, self._fits)
            products.give(ledger)
            ledger.timeline.move_to(self._store, job.built_from, job.tree)
            checkout.date(decoded(ledger.dated | ledger.timeline.edited))
            edits = Edits(
                decoded(ledger.timeline.edited), map(os.fsdecode, ledger.timeline.handwritten)
            )
            self._remove_stale(ledger, edits)
            self._supplies = products.supply(ledger, edits)
            self._removed = sorted(map(os.fsdecode, ledger.removed))
            self._suspicion = Suspicion(checkout, job.built_from, ledger.timeline)
            self.held.callback(self._suspicion.stop)
            self._had = self._present(ledger)
            self._suspicion.watch(self._had, self._supplies.outputs, ledger.mounted)
            self._suspicion.watch_stand_ins(self._stand_ins)
        if not disk.is_folder(checkout.files / ".git"):
            disk.remove(checkout.files / ".git")
            objects_at = self._around.objects_at(git.objects)
            git.create(checkout.files / ".git", objects_at, list(job.origins))
        box = self._around.box(self._supplies, git.objects)
        checkout.settle()
        self._started = time.time_ns()
        return box

    def close(self, command: str) -> Aftermath:
        checkout, job = self._checkout, self._job
        self._suspicion.stop()
        harvest = Harvester(
            checkout, self._barred(), job.workspace.excludes, self._settings.workspace
        ).run()
        handwork.refuse_lost_moves(checkout, job.tree, harvest.extras, self._had, self._started)
        changed = [path for path, _, _ in self._store.changes(job.tree, checkout.tree)]
        missing = [path for path in self._removed if not os.path.lexists(checkout.files / path)]
        stale = sorted({*missing, *self._supplies.stale})
        named = sources_named(command)
        matters = changed or named or self._suspicion.is_raised
        written = self._products_written(harvest.extras) if matters else {}
        handwritten = [
            *(path for path in written if path.rpartition("/")[2] in named),
            *handwork.secrets_and_fixtures(command, checkout.files, harvest.extras, self._started),
            *handwork.patched_dependencies(
                command, checkout.files, job, self._supplies, self._started
            ),
        ]
        built_at = max(
            (when for path, when in written.items() if path not in handwritten), default=0
        )
        doubts = self._doubt(stale), self._suspicion.verdict(built_at > 0, handwritten)
        if job.lasting:
            self._shelve(harvest.extras, changed, handwritten, built_at)
        else:
            leftovers = [self._shelf.folder, *(checkout.files / path for path in harvest.extras)]
            disk.discard(self._settings.home, leftovers)
        pool.finish(self._settings.home, checkout)
        refused, suspects = sorted({*harvest.refused, *handwritten}), self._suspicion.suspects()
        return Aftermath(checkout.tree, changed, refused, stale, *doubts, suspects)

    def close_in_place(self) -> list[str]:
        """For a checkout that is kept as the command left it. Returns the paths that it added."""
        added = self._checkout.scan().new
        pool.remove_temp_folder(self._checkout.folder)
        disk.remove(self._shelf.folder)
        return [path for path in added if path != ".git" and path not in self._job.origins]

    def _barred(self) -> list[str]:
        """The paths that may not enter the tree, whatever its ignore files say."""
        job = self._job
        lent = (item.removeprefix(FILES) for item in self._lent if item.startswith(FILES))
        above = {folder[:-1] for path in job.origins for folder in folders_above(path)}
        holders = (folder for folder in above if not self._store.entry(job.base, folder))
        return [*job.workspace.withheld, *job.workspace.products, *job.origins, *lent, *holders]

    def _shelve(
        self, extras: list[str], changed: list[str], handwritten: list[str], built_at: int
    ) -> None:
        checkout = self._checkout
        uppers = (Path(overlay["upper"]).name for overlay in self._supplies.overlays)
        items = {"home", *(FILES + path for path in extras), *(f"upper/{name}" for name in uppers)}
        items.update(item for item in self._lent if item.startswith("upper/"))
        with self._shelf.opened() as ledger:
            timeline = ledger.timeline
            # A command that ran alongside this one may have moved it on.
            timeline.move_to(self._store, self._job.built_from, self._job.tree)
            if built_at:
                timeline.note_build(self._suspicion.reached(True), self._suspicion.bypassed(True))
            times = {path: self._changed_at(path) for path in changed}
            timeline.note_edits(checkout.tree, times, built_at)
            timeline.handwritten.update(map(os.fsencode, handwritten))
            self._shelf.take_back(ledger, checkout.folder, sorted(items), self._started)

    def _changed_at(self, path: str) -> int:
        """When the command did so, though it may have set any time on the file."""
        checkout, now = self._checkout, time.time_ns()
        if not self._store.entry(checkout.tree, path):
            return now
        return min(max(os.lstat(checkout.files / path).st_mtime_ns, self._started), now)

    def _products_written(self, extras: list[str]) -> dict[str, int]:
        """Each file of a product that the command wrote, and when."""
        files = self._checkout.files
        uppers = {overlay["target"]: Path(overlay["upper"]) for overlay in self._supplies.overlays}
        places = {path: files / path for path in extras}
        places |= {
            p: uppers[at] for p in self._supplies.outputs if (at := str(files / p)) in uppers
        }
        return {
            product + file.removeprefix(str(place)): when
            for product, place in places.items()
            for file, when in output_files(place)
            if when >= self._started
        }

    def _fits(self, item: str) -> bool:
        """An item waits on the shelf while the tree has no place for it."""
        if not item.startswith(FILES):
            return True
        path, tree = item.removeprefix(FILES), self._job.tree
        parent, own = (self._store.entry(tree, p) for p in (path.rpartition("/")[0], path))
        return parent is not None and parent.mode == FOLDER and (own is None or own.mode == FOLDER)

    def _present(self, ledger: Ledger) -> list[str]:
        """The products that are in the checkout itself, not mounted on it."""
        items = (item for item in map(os.fsdecode, ledger.items) if item.startswith(FILES))
        paths = (item.removeprefix(FILES) for item in items if self._fits(item))
        return [path for path in paths if path != ".git"]

    def _stand_ins(self, source: str) -> list[Path]:
        """Installed files that a command could load in place of this edited one."""
        files, origins = self._checkout.files, self._job.origins
        if source.endswith(".py"):
            found = installs.same_module(self._around.sites, source)
        else:
            roots = [files, *([origins["node_modules"]] if "node_modules" in origins else [])]
            found = installs.same_package_file(roots, files, source)
        return [path for copy in found for path in installs.if_outdated(copy, files / source)]

    def _remove_stale(self, ledger: Ledger, edits: Edits) -> None:
        files, tree = self._checkout.files, self._job.tree
        stale = [
            path
            for product in self._present(ledger)
            for path in edits.outdated(files, product)
            if not self._store.entry(tree, path)
        ]
        for path in stale:
            disk.remove(disk.make_way(files, path))
        ledger.removed.update(os.fsencode(path) for path in stale if "__pycache__" not in path)

    def _doubt(self, stale: list[str]) -> str | None:
        job, place, files = self._job, self._around.place, self._checkout.files
        edited = [path for path, _, _ in self._store.changes(job.built_from, job.tree)]
        if not edited:
            return None
        if extension := next(filter(is_extension, stale), None):
            return f"{shown(extension)} is out of date and was left out; the check must rebuild it"
        if self._sandbox.name == "none" and self._around.editable_folders:
            return "without a sandbox, the editable install can still import the original files"
        sites = installs.site_folders({*self._around.venvs, *files.glob("*venv")})
        roots = {Path(job.workspace.root), place, *job.origins.values()}
        copies = (copy for at in roots for copy in installs.installed_copies(sites, at, edited))
        if path := installs.outdated_copy(copies, files, self._supplies.as_seen):
            return (
                f"the virtualenv holds an older copy of {shown(path)}; install the project editable"
            )
        return None
