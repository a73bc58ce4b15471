"""Runs the project's setup command, on a machine that lacks its dependencies."""

import asyncio
import secrets
from dataclasses import dataclass, replace

from covey_agents.config.settings import Settings
from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.prepared import Prepared
from covey_agents.executor.checkouts.shelf import Shelf
from covey_agents.executor.checkouts.staleness import holds_dependencies
from covey_agents.executor.commands import Commands
from covey_agents.executor.report import output_of, summary
from covey_agents.executor.sandbox.process import Run
from covey_agents.workspace.disk import replace_file
from covey_agents.workspace.store import Store
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError
from covey_protocol.policy import Request, Ruling, judge


@dataclass(frozen=True)
class Setup:
    settings: Settings
    store: Store
    commands: Commands
    ctx: Context

    async def serve(self, job: Job) -> tuple[Job, str | None]:
        """The job with what the command installs, if it needs that; or why it has to do without."""
        workspace, home = job.workspace, self.settings.home
        if not workspace.setup or any(holds_dependencies(at / p) for p, at in job.origins.items()):
            return job, None
        backend = self.commands.sandbox.name
        prepared = await asyncio.to_thread(Prepared, home, self.store, workspace, job.base, backend)
        if not prepared.result():
            # A goal asks, and fails, only once.
            failure = Shelf(home, job.goal).folder / "setup-failure"
            if failure.exists():
                return job, failure.read_text("utf-8")
            if problem := await self._run(workspace.setup, job, prepared):
                if job.lasting:
                    failure.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    replace_file(failure, problem.encode())
                return job, problem
        return prepared.added_to(job), None

    async def _run(self, command: str, job: Job, prepared: Prepared) -> str | None:
        """Returns what went wrong, if anything did."""
        online = _ruling(job, command, online=True)
        # With nobody to grant the network, it may still succeed without.
        network = online.action != "deny"
        try:
            await self._approve(command, online if network else _ruling(job, command, online=False))
        except CoveyError as error:
            if error.code != Code.DENIED:
                raise
            return f"the setup command was not run: {error}"
        self.ctx.progress(f"Setting up: {command}")
        state, goal = Run.fresh(self.settings.sandbox), f"setup-{secrets.token_hex(8)}"
        own = replace(
            job, tree=job.base, goal=goal, lasting=False, network=network, origins={}, is_setup=True
        )
        await self.commands.prepare(own, prepared, state)
        if prepared.result():
            return None
        why = "" if network else f" (it had no network: {online.reason})"
        return f"setup failed{why}: {summary(command, output_of(state))}"

    async def _approve(self, command: str, ruling: Ruling) -> None:
        if ruling.action == "deny":
            raise CoveyError(Code.DENIED, ruling.reason)
        if ruling.action == "ask":
            await self.ctx.approve(f"run the project's setup command, with network: {command}")
        await self.commands.approve_if_bare(self.ctx, f"the project's setup command: {command}")


def _ruling(job: Job, command: str, online: bool) -> Ruling:
    request = Request("run_shell", {"command": command}, "execute", staged=True, online=online)
    return judge(job.policy, request)
