"""Gives a checkout the ignored files that the user's commands rely on, leaving theirs unchanged."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from covey_agents.executor.checkouts import disk
from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.shelf import Ledger
from covey_agents.executor.checkouts.staleness import Edits, holds_dependencies, may_be_output
from covey_agents.executor.sandbox.backends import Sandbox
from covey_agents.executor.sandbox.box import Mount, is_within
from covey_agents.executor.sandbox.toolchains import is_venv
from covey_agents.executor.sandbox.view import credentials_in
from covey_agents.executor.sandbox.warden.orders import Overlay
from covey_agents.workspace.disk import digest
from covey_agents.workspace.names import folders_above
from covey_agents.workspace.secrets import secret_path
from covey_agents.workspace.store import FOLDER

# A copy behaves best (`rm -rf build` works), but is paid for by every goal.
MAX_COPIED_ENTRIES, MAX_COPIED_BYTES, MAX_COPIED_BYTES_IN_ALL = 2_000, 64 << 20, 256 << 20
MAX_MASKS = 100


@dataclass
class Supplies:
    mounts: list[Mount] = field(default_factory=list)
    overlays: list[Overlay] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    """What was left out because it is older than the sources it was built from."""
    outputs: list[str] = field(default_factory=list)
    """The mounted products that may have been built from the sources."""

    def as_seen(self, path: Path) -> Path:
        """Where the command's own version of one of the user's files is."""
        for overlay in self.overlays:
            if is_within(path, lower := Path(overlay["lower"])):
                changed = Path(overlay["upper"], path.relative_to(lower))
                return changed if os.path.lexists(changed) else path
        return path


def overlay_on(checkout: Path, lower: Path, target: Path) -> Overlay:
    """Its changes are the shelf item `upper/NAME`."""
    name = digest(str(lower))
    upper, work = (disk.make_way(checkout, f"{part}/{name}", True) for part in ("upper", "work"))
    return Overlay(
        lower=str(lower), upper=str(upper), work=str(work), target=str(target), remove=[]
    )


class Products:
    def __init__(self, checkout: Checkout, sandbox: Sandbox, job: Job, place: Path) -> None:
        """`place` is where the command finds the checkout."""
        self._checkout, self._sandbox, self._place = checkout, sandbox, place
        self._job, self._origins = job, job.origins

    def give(self, ledger: Ledger) -> None:
        """Once in a goal: copies the small products, and chooses the others for mounting."""
        room, given = MAX_COPIED_BYTES_IN_ALL, set(ledger.given)
        # One that has no place in this tree may have one in the next.
        fresh = [path for path in self._origins if path not in given and self._has_room(path)]
        for product in fresh:
            ledger.given.append(product)
            source = self._origins[product] / product
            if not os.path.lexists(source):
                continue
            size = self._size_if_copied(source)
            secrets = _secrets_in(self._origins[product], product, self._job.is_denied)
            if size is not None and size <= room:
                room -= size
                self._copy(product, secrets, ledger)
            elif len(secrets) <= MAX_MASKS:
                ledger.mounted.append(product)
                ledger.secrets += map(os.fsencode, secrets)
        if built := [path for path in fresh if may_be_output(self._origins[path] / path)]:
            ledger.dated |= self._times_of_sources(self._origins[built[0]])

    def supply(self, ledger: Ledger, edits: Edits) -> Supplies:
        """For each command: mounts or links the products that are not copied."""
        supplies = Supplies()
        for product in ledger.mounted:
            origin = self._origins.get(product)
            if not origin or not (origin / product).exists() or not self._has_room(product):
                continue
            secrets = [s for s in map(os.fsdecode, ledger.secrets) if s.startswith(f"{product}/")]
            if self._sandbox.overlays and disk.is_folder(origin / product):
                self._overlay(origin, product, secrets, edits, supplies)
            elif not self._checkout.store.entry(self._checkout.tree, product):
                self._read_only(origin, product, secrets, edits, supplies)
            if may_be_output(origin / product) and product not in supplies.stale:
                supplies.outputs.append(product)
        return supplies

    def _overlay(
        self, origin: Path, product: str, secrets: list[str], edits: Edits, supplies: Supplies
    ) -> None:
        files = self._checkout.files
        target = disk.make_way(files, product, folder=True)
        overlay = overlay_on(self._checkout.folder, origin / product, target)
        upper = Path(overlay["upper"])

        def shows_through(path: str) -> bool:
            return not os.path.lexists(upper / path[len(product) + 1 :])

        stale = [*filter(shows_through, edits.outdated(origin, product))]
        stale += edits.outdated(origin, product, kept_at=upper)
        overlay["remove"] = [
            f"{files}/{path}" for path in (*stale, *filter(shows_through, secrets))
        ]
        supplies.overlays.append(overlay)
        supplies.stale += stale

    def _read_only(
        self, origin: Path, product: str, secrets: list[str], edits: Edits, supplies: Supplies
    ) -> None:
        target, moves = disk.make_way(self._checkout.files, product), self._sandbox.moves_paths
        if any(edits.outdated(origin, product)):
            # What stood in for it: a link, or an empty file to mount it on.
            if target.is_symlink() or (moves and target.is_file() and not target.stat().st_size):
                target.unlink()
            if not os.path.lexists(target):
                supplies.stale.append(product)
            return
        if not moves:
            _link(origin / product, target)
        at = self._place if moves else origin
        supplies.mounts.append(Mount("read", at / product, origin / product))
        present = (path for path in secrets if (origin / path).exists())
        supplies.mounts += (Mount("hide", at / path, origin / path) for path in present)

    def _has_room(self, product: str) -> bool:
        """Not if the staged tree has a file in its way, or has dropped its folder."""
        store, tree = self._checkout.store, self._checkout.tree
        for folder in (path[:-1] for path in folders_above(product)):
            entry = store.entry(tree, folder)
            if entry.mode != FOLDER if entry else store.entry(self._job.base, folder):
                return False
        entry = store.entry(tree, product)
        return entry is None or entry.mode == FOLDER

    def _size_if_copied(self, source: Path) -> int | None:
        # A virtualenv's scripts name the original, so a copy elsewhere would be ignored.
        is_bound = is_venv(source) and not self._sandbox.moves_paths
        is_cheap = self._sandbox.overlays and holds_dependencies(source)
        if disk.is_folder(source) and (is_bound or is_cheap):
            return None
        size = 0
        for count, (_, status) in enumerate(disk.walk(source)):
            size += status.st_size
            if count > MAX_COPIED_ENTRIES or size > MAX_COPIED_BYTES:
                return None
        return size

    def _copy(self, product: str, secrets: list[str], ledger: Ledger) -> None:
        checkout = self._checkout
        disk.copy(self._origins[product], product, disk.make_way(checkout.files, product))
        for secret in secrets:
            if not checkout.store.entry(checkout.tree, secret):
                disk.remove(disk.make_way(checkout.files, secret))
        ledger.items.setdefault(
            os.fsencode(f"files/{self._outermost(product)}"), os.fsencode(checkout.folder)
        )

    def _outermost(self, product: str) -> str:
        """The product, or the first folder above it that the tree lacks."""
        store, tree = self._checkout.store, self._checkout.tree
        folders = (path[:-1] for path in folders_above(product))
        return next((path for path in folders if not store.entry(tree, path)), product)

    def _times_of_sources(self, origin: Path) -> dict[bytes, int]:
        """Where the user's file is newer than the checkout's, a product may lie between them."""
        times = {}
        for path in self._checkout.store.files(self._job.base):
            try:
                theirs = os.lstat(f"{origin}/{path}").st_mtime_ns
                if theirs > os.lstat(f"{self._checkout.files}/{path}").st_mtime_ns:
                    times[os.fsencode(path)] = theirs
            except OSError:
                continue
        return times


def _secrets_in(origin: Path, product: str, is_denied: Callable[[str], bool]) -> list[str]:
    """A snapshot looks only so far into an ignored folder, and not at all into dependencies."""
    source = origin / product
    if not disk.is_folder(source):
        return []
    if holds_dependencies(source):
        names = credentials_in(source) if is_venv(source) else ()
        return [f"{product}/{name}" for name in names if (source / name).is_file()]
    found = disk.walk(source, lambda folder: not holds_dependencies(Path(folder)))
    paths = (place[len(str(origin)) + 1 :] for place, s in found if stat.S_ISREG(s.st_mode))
    return [path for path in paths if secret_path(path) or is_denied(path)]


def _link(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        return
    if source.name != "node_modules" and not source.name.startswith("@"):
        target.symlink_to(source)
        return
    # Package by package, so that a workspace's own relative links lead to the staged code.
    target.mkdir()
    for child in source.iterdir():
        if child.is_symlink():
            (target / child.name).symlink_to(child.readlink())
        elif child.name == ".bin":
            disk.copy(source, child.name, target / child.name)
        elif child.name == ".pnpm" or not child.name.startswith("."):
            _link(child, target / child.name)
