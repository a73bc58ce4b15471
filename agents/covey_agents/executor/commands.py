"""Runs a command on a tree: checkout, sandbox, and the tree that results."""

import asyncio
import os
import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from covey_agents.config.settings import Settings
from covey_agents.executor.checkouts import disk, pool
from covey_agents.executor.checkouts.checkout import Checkout
from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.prepared import Prepared
from covey_agents.executor.checkouts.stage import Aftermath, Stage
from covey_agents.executor.sandbox import process
from covey_agents.executor.sandbox.backends import Sandbox
from covey_agents.executor.sandbox.box import is_within
from covey_agents.workspace.disk import io_errors
from covey_agents.workspace.names import folders_above
from covey_agents.workspace.snapshot import last_record, machine_id
from covey_agents.workspace.store import Store
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError
from covey_protocol.workspace import Workspace

T = TypeVar("T")

LOCK_POLL_SECONDS = 0.2


def users_products(workspace: Workspace, store: Store, shared: bool) -> dict[str, Path]:
    """As `Job.origins`: the products that are on this machine."""
    root, paths = Path(workspace.root), workspace.products
    if os.path.normpath(root) != workspace.root or root.anchor != "/" or not root.name:
        raise CoveyError(Code.INVALID_INPUT, f"{workspace.root!r} cannot be a repository's root")
    if workspace.machine != machine_id():
        return {}
    if shared:
        # Anyone on the bus can name any path: believe only a snapshot that was taken here.
        seen = last_record(store, root).products
        paths = [path for path in paths if path in seen]
    return {path.rstrip("/"): root for path in paths if not is_within(store.folder, root / path)}


class Commands:
    def __init__(self, settings: Settings, store: Store, sandbox: Sandbox) -> None:
        self._settings, self._store, self.sandbox = settings, store, sandbox

    async def approve_if_bare(self, ctx: Context, what: str) -> None:
        if (sandbox := self.sandbox).name == "none":
            await ctx.approve(
                f"no sandbox works here ({sandbox.detail}; to fix it, {sandbox.fix}), "
                f"so nothing would confine {what}"
            )

    async def run(
        self,
        job: Job,
        command: str,
        timeout: float,
        state: process.Run,
        on_output: Callable[[], None] = lambda: None,
    ) -> Aftermath:
        with io_errors("run the command"):
            checkout = pool.acquire(self._settings.home, self._store, job.workspace.repo, job.goal)
            stage = Stage(self._settings, self.sandbox, job, checkout)
            with checkout.lock, stage.held:
                try:
                    await self._run(stage, command, timeout, state, on_output)
                except asyncio.CancelledError:
                    if stage.is_open:  # Cheaper than rebuilding the checkout for the next command.
                        await _in_thread(partial(stage.close, command))
                    raise
                return await _in_thread(partial(stage.close, command))

    async def passes_afresh(self, job: Job, command: str, timeout: float, first: Aftermath) -> bool:
        """Whether a check does as well without the suspect products and all that the goal built."""
        doubted = {f"{path}/" for path in first.suspects}.union(*map(folders_above, first.suspects))
        origins = {path: at for path, at in job.origins.items() if f"{path}/" not in doubted}
        job = replace(job, goal=f"afresh-{secrets.token_hex(8)}", lasting=False, origins=origins)
        state = process.Run.fresh(self._settings.sandbox)
        again = await self.run(job, command, timeout, state)
        is_clear = not (again.doubt or again.suspicion) and again.changed == first.changed
        return state.exit_code == 0 and is_clear

    async def prepare(self, job: Job, prepared: Prepared, state: process.Run) -> None:
        """Runs the project's setup command, unless another call does so meanwhile."""
        with io_errors("run the setup command"):
            while not (lock := disk.try_lock(prepared.folder)):
                await asyncio.sleep(LOCK_POLL_SECONDS)
            checkout = Checkout(self._store, prepared.folder, lock)
            stage = Stage(self._settings, self.sandbox, job, checkout)
            with lock, stage.held:
                if prepared.result():
                    return
                timeout = self._settings.sandbox.setup_timeout
                await self._run(stage, job.workspace.setup or "", timeout, state, lambda: None)
                added = await _in_thread(stage.close_in_place)
                if state.exit_code == 0:
                    prepared.save(added, job.tree)

    async def _run(
        self,
        stage: Stage,
        command: str,
        timeout: float,
        state: process.Run,
        on_output: Callable[[], None],
    ) -> None:
        box, limits = await _in_thread(stage.open), self._settings.sandbox
        await process.run(self.sandbox, box, command, limits, timeout, state, on_output)


async def _in_thread(work: Callable[[], T]) -> T:
    """A thread cannot be cancelled, and the checkout must stay locked until it is done."""
    thread = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(thread)
    except asyncio.CancelledError:
        await asyncio.gather(thread, return_exceptions=True)
        raise
