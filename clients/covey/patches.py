"""A goal's patch, and all that a client does with it. Only this module changes the user's files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from covey_agents.workspace.disk import io_errors
from covey_agents.workspace.ledger import Layer, Receipt, goal_file, pin, receipt_of
from covey_agents.workspace.store import Store
from covey_agents.workspace.wording import shown, some
from covey_protocol.errors import Code, CoveyError

if TYPE_CHECKING:
    from covey_agents.workspace.hunks import FilePatch, Selection
    from covey_agents.workspace.reconcile import Reconciled


def recover(home: Path) -> list[str]:
    """Ends any apply or undo that a crash interrupted, and says how. Nearly free if none was."""
    store = Store.at(home)
    with io_errors("finish an interrupted apply"):
        if not any((store.folder / "journals").iterdir()):
            return []
        from covey_agents.workspace.journal import exclusively, resume

        with exclusively(store):
            return resume(store)


@dataclass(frozen=True)
class Patch:
    """The difference from `base` to `final`, both of which must be in the store."""

    store: Store
    root: Path
    goal: str
    base: str
    final: str

    @property
    def empty(self) -> bool:
        return self.base == self.final

    @cached_property
    def text(self) -> str:
        """A unified diff that `git apply` takes. It cannot show an empty folder."""
        return self.store.diff(self.base, self.final).decode()

    @cached_property
    def files(self) -> list[FilePatch]:
        from covey_agents.workspace.hunks import file_patches

        return file_patches(self.store, self.base, self.final)

    @property
    def applied(self) -> bool:
        """Whether any of it is applied, and not undone."""
        return receipt_of(self.store, self.goal).final == self.final

    def left_behind(self) -> list[str]:
        """Folders that the applied patch removes, but that hold files which it knows nothing of."""
        from covey_agents.workspace.journal import is_folder

        if not receipt_of(self.store, self.goal).whole:
            return []
        folders = self.store.compare(self.base, self.final).folders
        gone = {path for path, _, new in folders if not new and is_folder(self.root, path)}
        return sorted(f"{path}/" for path in gone if path.rpartition("/")[0] not in gone)

    def apply(self, selection: Selection | None = None) -> list[str]:
        """Writes all of the patch or selection, or nothing. Returns the paths that changed."""
        from covey_agents.workspace.reconcile import reconcile

        final = self._vetted(selection)
        if final == self.base:
            return []
        with self._changing("apply the patch", "your files and the patch both change"):
            receipt = receipt_of(self.store, self.goal)
            if receipt.layers and self._is_elsewhere(receipt):
                raise CoveyError(Code.CONFLICT, f"already applied in {receipt.root}: undo it first")
            pin(self.store, self.goal, self.base, self.final)
            folders = self.store.compare(self.base, final).folders
            plan = reconcile(
                self.store,
                self.root,
                [(self.base, final)],
                make=[path for path, _, new in folders if new],
                prune=[path for path, old, _ in folders if old],
                permissions={},
            )
            modes = {s.path: s.old.permissions for s in plan.steps if s.old and s.old.permissions}
            layer = Layer(
                plan.before, plan.after, plan.make, plan.prune, plan.folder_permissions | modes
            )
            whole = final == self.final or (receipt.whole and receipt.final == self.final)
            layers = [*receipt.layers, layer]
            return self._commit(plan, Receipt(str(self.root), layers, self.final, whole))

    def undo(self) -> list[str]:
        """Reverses what was applied, keeping later edits, or does nothing. Returns the paths."""
        from covey_agents.workspace.reconcile import reconcile

        with self._changing("undo the patch", "undoing would lose your later edits to"):
            receipt = receipt_of(self.store, self.goal)
            if not receipt.layers:
                raise CoveyError(
                    Code.NOT_FOUND, f"goal {self.goal} is not applied: nothing to undo"
                )
            if self._is_elsewhere(receipt):
                raise CoveyError(Code.INVALID_INPUT, f"the patch was applied in {receipt.root}")
            layers = receipt.layers[::-1]
            made = {os.fsdecode(path) for layer in layers for path in layer.made}
            pruned = {os.fsdecode(path) for layer in layers for path in layer.pruned}
            plan = reconcile(
                self.store,
                self.root,
                [(layer.after, layer.before) for layer in layers],
                make=pruned - made,
                prune=made,
                permissions={p: bits for layer in layers for p, bits in layer.permissions.items()},
            )
            return self._commit(plan, Receipt(undone=True))

    def commit(self, branch: str, message: str, selection: Selection | None = None) -> str:
        """Commits the patch on top of HEAD as a new branch, and returns the commit's id."""
        from covey_agents.workspace.branch import commit_to_branch

        final = self._vetted(selection)
        with io_errors("commit the patch"), self.store.in_use():
            return commit_to_branch(self.store, self.root, self.base, final, branch, message)

    def _is_elsewhere(self, receipt: Receipt) -> bool:
        """In another copy of the repository, and not just under its old name."""
        return Path(receipt.root).resolve() != self.root.resolve() and Path(receipt.root).is_dir()

    def _vetted(self, selection: Selection | None) -> str:
        from covey_agents.workspace.hunks import select
        from covey_agents.workspace.vetting import vet

        final = self.final
        if selection is not None:
            final = select(self.store, self.base, self.files, selection)
        with io_errors("check the patch"):
            vet(self.store, self.root, self.base, final)
        return final

    @contextmanager
    def _changing(self, doing: str, clash: str) -> Iterator[None]:
        from covey_agents.workspace.journal import exclusively, resume

        if not self.root.is_dir():
            raise CoveyError(Code.INVALID_INPUT, f"no such folder: {self.root}")
        try:
            with io_errors(doing), self.store.in_use(), exclusively(self.store):
                resume(self.store)
                yield
        except CoveyError as error:
            if error.code != Code.CONFLICT or not error.details:
                raise
            message = f"conflict: {clash} {some(error.details)}; nothing was written"
            raise CoveyError(Code.CONFLICT, message, error.details) from None

    def _commit(self, plan: Reconciled, receipt: Receipt) -> list[str]:
        from covey_agents.workspace.journal import Transaction, commit

        place = str(goal_file(self.store, "applied", self.goal).relative_to(self.store.folder))
        change = Transaction(
            str(self.root), plan.steps, plan.make, plan.prune, place, plan.folder_permissions
        )
        self.store.sync()  # Undo and recovery need the files as they were.
        commit(self.store, change, msgspec.msgpack.encode(receipt))
        files = [step.path for step in plan.steps]
        folders = [path + b"/" for path in (*plan.make, *plan.prune)]
        parents = {os.path.dirname(path.rstrip(b"/")) + b"/" for path in (*files, *folders)}  # noqa: PTH120
        return sorted(shown(os.fsdecode(path)) for path in {*files, *folders} - parents)
