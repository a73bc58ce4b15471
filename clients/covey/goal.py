"""A goal, with its patch."""

from __future__ import annotations

import asyncio
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from covey.patches import Patch
from covey_agents.workspace.ledger import receipt_of, settle
from covey_agents.workspace.snapshot import find_root, has_snapshot
from covey_agents.workspace.store import EMPTY_TREE
from covey_agents.workspace.trees import Trees
from covey_bus import calling
from covey_bus.bus import Bus
from covey_bus.client import new_id
from covey_bus.goal import GoalHandle
from covey_protocol import facts
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Question
from covey_protocol.outcome import ENDED, Outcome
from covey_protocol.policy import Policy
from covey_protocol.scope import Exchange

if TYPE_CHECKING:
    from covey_agents.workspace.hunks import Selection

COLLECTED = "the patch is no longer in the store: it was discarded, or applied long ago"
NOWHERE = Path(os.devnull)


class Goal(GoalHandle):
    def __init__(self, bus: Bus, goal: str, run: int, trees: Trees) -> None:
        super().__init__(bus, goal, run)
        self._trees = trees

    async def changes(self) -> Patch:
        """The patch so far, from whichever machine: to read, and not to apply."""
        return self._changes(await self.status())

    async def patch(self, repo: str | Path | None = None) -> Patch:
        """The ended goal's patch, ready to review or apply.

        `repo` is needed only if the repository has moved, or the goal came from another machine.
        """
        outcome = await self.status()
        if outcome.status not in ENDED:
            raise CoveyError(
                Code.INVALID_INPUT, f"goal {self.id} has not ended: see `covey wait {self.id}`"
            )
        if not outcome.root or not outcome.base:
            raise CoveyError(Code.INVALID_INPUT, f"goal {self.id} had no repository, so no patch")
        changes, given = self._changes(outcome), None if repo is None else find_root(Path(repo))
        return replace(changes, root=self._root(Path(outcome.root), given))

    async def apply(self, selection: Selection | None = None) -> list[str]:
        """Writes the patch, or the selected files and hunks, all or nothing. Returns the paths."""
        return await asyncio.to_thread((await self.patch()).apply, selection)

    async def undo(self) -> list[str]:
        """Reverses `apply`, keeping later edits, or raises `conflict`. Returns the paths."""
        return await asyncio.to_thread((await self.patch()).undo)

    async def preview(self, question: Question) -> str | None:
        """The diff of a write that waits for approval. Trying it on a snapshot changes nothing."""
        found = (await self._bus.registry.directory()).known.get(question.capability)
        if not (
            question.tree and found and (found.route.role, found.effect) == ("executor", "write")
        ):
            return None
        scope = structs.replace((await self.state()).goal.scope, policy=Policy())
        task = await calling.task_for(
            self._bus,
            question.capability,
            question.args,
            goal=None,
            key=new_id(),
            scope=scope,
            tree=question.tree,
        )
        if not (after := (await calling.call_standalone(self._bus, task, None, None)).tree):
            return None
        for tree in (question.tree, after):
            await self._trees.fetch(self._bus, tree)
        return (await asyncio.to_thread(self._trees.store.diff, question.tree, after)).decode()

    async def hand_on_to(self, sequel: facts.Goal) -> None:
        """Gives a goal that is yet to be submitted this one's conversation and unapplied work."""
        state, outcome = await self.state(), await self.status()
        if state.end is None:
            raise CoveyError(Code.INVALID_INPUT, f"goal {self.id} is still running")
        workspace = sequel.scope.workspace
        if outcome.root != (workspace.root if workspace else None):
            raise CoveyError(Code.INVALID_INPUT, f"goal {self.id} belongs to {outcome.root}")
        said = outcome.answer
        if outcome.error:
            said = f"{said}\n\n(The goal did not succeed: {outcome.error.message})".lstrip()
        receipt = receipt_of(self._trees.store, self.id)
        if receipt.undone:
            said += "\n\n(The user undid these changes.)"
        elif outcome.applied and not receipt.whole:
            said += "\n\n(The user took only some of these changes.)"
        conversation = [*state.goal.scope.earlier, Exchange(outcome.goal, said)]
        sequel.scope = structs.replace(sequel.scope, earlier=conversation)
        pending = outcome.patch and not outcome.applied and not receipt.undone
        if pending and outcome.base and outcome.tree and sequel.base:
            try:
                sequel.tree = self._trees.store.merge(outcome.base, sequel.base, outcome.tree)
            except CoveyError as error:
                raise CoveyError(
                    error.code, f"cannot continue goal {self.id} on your files: {error}"
                ) from None
            await self._trees.share(self._bus, sequel.tree, sequel.base)

    def _changes(self, outcome: Outcome) -> Patch:
        if COLLECTED in outcome.notes:
            raise CoveyError(Code.NOT_FOUND, COLLECTED)
        base = outcome.base or EMPTY_TREE
        return Patch(self._trees.store, NOWHERE, self.id, base, outcome.tree or base)

    def _root(self, own: Path, given: Path | None) -> Path:
        """A shared bus may name any folder: only one that was snapshotted here is believed."""
        store = self._trees.store
        receipt = receipt_of(store, self.id)
        own = Path(receipt.root) if receipt.layers else own
        ours = not self._bus.shared or bool(receipt.layers) or has_snapshot(store, own)
        known = ours and own.is_dir()
        if known and given in (None, own):
            return own
        if given and not known:
            return given
        advice = "" if known else ", which is not known here: name the repository with --repo"
        raise CoveyError(Code.INVALID_INPUT, f"goal {self.id} belongs to {own}{advice}")

    async def _complete(self, outcome: Outcome) -> Outcome:
        if not outcome.base or not outcome.root:
            return outcome
        patch = self._changes(outcome)
        try:
            if not patch.empty:
                for tree in (patch.base, patch.final):
                    await self._trees.fetch(self._bus, tree)
                text = await asyncio.to_thread(lambda: patch.text)
                outcome = structs.replace(outcome, patch=text, applied=patch.applied)
        except CoveyError as error:
            if error.code != Code.NOT_FOUND:
                raise
            outcome = structs.replace(outcome, notes=[*outcome.notes, COLLECTED])
        # Last, so that what was fetched reaches the disk with it.
        if outcome.status in ENDED:
            settle(patch.store, self.id, patch.base, patch.final)
        return outcome
