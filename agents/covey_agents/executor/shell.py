"""The `run_shell` capability."""

import asyncio
import math
import secrets
import time
from pathlib import Path
from typing import Annotated, Any

import structlog
from pydantic import Field

from covey_agents.config.settings import Settings
from covey_agents.executor.checkouts import disk
from covey_agents.executor.checkouts.collect import collect, drop_after_boot
from covey_agents.executor.checkouts.job import Job, without_denied
from covey_agents.executor.checkouts.shelf import Shelf
from covey_agents.executor.commands import Commands, users_products
from covey_agents.executor.report import lacking, last_line, output_of, remarks, summary
from covey_agents.executor.sandbox.probe import probe
from covey_agents.executor.sandbox.process import Run
from covey_agents.executor.sandbox.toolchains import venvs_named
from covey_agents.executor.setup import Setup
from covey_agents.workspace.disk import replace_file
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_bus.bus import Bus
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError

log = structlog.get_logger()

PROBE_AGAIN_SECONDS = 300
# The kernel takes no single argument over 128 KiB.
MAX_COMMAND_BYTES = 120_000
MAX_INTERRUPTED = 4_000


def register(agent: Agent, settings: Settings, trees: Trees) -> None:
    shell = Shell(settings, trees)
    agent.on_idle(lambda: asyncio.to_thread(collect, settings.home))

    @agent.background
    async def probe_at_start(_: Bus) -> None:
        await shell.find_sandbox()

    @agent.capability(effect="execute", staged=True, network_argument="network")
    async def run_shell(
        ctx: Context,
        command: str,
        timeout: Annotated[float | None, Field(gt=0, description="seconds")] = None,
        network: Annotated[bool, Field(description="needs approval")] = False,
    ) -> Any:
        """Run a bash command in a sandbox at the repository root. File changes are kept; cd, variables and background processes are not."""  # noqa: E501
        return await shell.run(ctx, command, timeout or settings.sandbox.timeout, network)


class Shell:
    def __init__(self, settings: Settings, trees: Trees) -> None:
        self._settings, self._trees = settings, trees
        self._commands: Commands | None = None
        self._probe_again_at = 0.0
        self._probing = asyncio.Lock()

    async def run(
        self, ctx: Context, command: str, timeout: float, network: bool
    ) -> dict[str, Any]:
        _check(command)
        # A model may use what the check names, but cannot open a folder by naming it.
        by_user = f"{ctx.scope.check or ''} {'' if ctx.by_model else command}"
        job = Job(
            ctx.workspace,
            ctx.tree,
            goal=ctx.goal or f"call-{secrets.token_hex(8)}",
            lasting=ctx.goal is not None,
            policy=ctx.scope.policy,
            network=network,
            origins=users_products(ctx.workspace, self._trees.store, ctx.bus.shared),
            is_local=not ctx.bus.shared,
            named_venvs=frozenset(() if ctx.bus.shared else venvs_named(by_user)),
        )
        for tree in (job.base, job.tree):
            await self._trees.fetch(ctx.bus, tree)
        job, denied = await asyncio.to_thread(without_denied, self._trees.store, job)
        commands = await self.find_sandbox()
        setup = Setup(self._settings, self._trees.store, commands, ctx)
        job, setup_problem = await setup.serve(job)
        await commands.approve_if_bare(ctx, "this command")

        state = Run.fresh(self._settings.sandbox)
        transcript = _Transcript(ctx, Shelf(self._settings.home, job.goal), state)
        try:
            after = await commands.run(job, command, timeout, state, transcript.update)
        except asyncio.CancelledError:
            transcript.update()
            if not ctx.cancelled:  # The executor is stopping, and another will run the call.
                raise
            so_far = output_of(state)
            raise CoveyError(Code.CANCELLED, "the command was cancelled", so_far) from None
        tree = after.tree
        if denied:
            tree = await asyncio.to_thread(self._trees.store.write, tree, denied)
        await self._trees.share(ctx.bus, tree, ctx.tree)
        ctx.tree = tree

        result = output_of(state) | remarks(job, state, after, timeout, self._settings.sandbox)
        # A model's other commands may well read a product and no source.
        is_check = not ctx.by_model or command == ctx.scope.check
        may_repeat = is_check and not (ctx.direct or network or commands.sandbox.name == "none")
        if after.suspicion and state.exit_code == 0 and may_repeat and not after.doubt:
            ctx.progress("running the check again, without old build products")
            if await commands.passes_afresh(job, command, timeout, after):
                after.suspicion = None
        if doubt := after.doubt or (is_check and (after.suspicion or lacking([*denied]))):
            result |= {"faithful": False, "reason": doubt}
        extras = {"setup": setup_problem, "interrupted_attempt": transcript.close()}
        result |= {name: value for name, value in extras.items() if value}
        if ctx.direct and state.exit_code:
            code = Code.TIMEOUT if state.stopped == "timeout" else Code.COMMAND_FAILED
            raise CoveyError(code, summary(command, result), result)
        return result

    async def find_sandbox(self) -> Commands:
        async with self._probing:
            if self._commands is None:
                await asyncio.to_thread(drop_after_boot, self._settings.home)
            if self._commands is None or time.monotonic() > self._probe_again_at:
                sandbox = await probe(self._settings)
                report = log.warning if sandbox.fix else log.info
                report("sandbox", name=sandbox.name, detail=sandbox.detail, fix=sandbox.fix)
                # The user may follow the advice while this process runs.
                wait = PROBE_AGAIN_SECONDS if sandbox.name == "none" else math.inf
                self._probe_again_at = time.monotonic() + wait
                self._commands = Commands(self._settings, self._trees.store, sandbox)
            return self._commands


class _Transcript:
    """Shows a running command's latest line, and keeps its output in case the executor dies."""

    def __init__(self, ctx: Context, shelf: Shelf, state: Run) -> None:
        self._ctx, self._state = ctx, state
        self._file: Path | None = shelf.output_file(ctx.key) if ctx.goal else None
        self._earlier = self._file.read_text("utf-8") if self._file and self._file.exists() else ""

    def update(self) -> None:
        text = f"{self._state.stdout}{self._state.stderr}"
        if line := last_line(text):
            self._ctx.progress(line)
        if self._file and self._file.parent.exists():
            replace_file(self._file, text[-MAX_INTERRUPTED:].encode())

    def close(self) -> str:
        """Returns the end of what an attempt that died had printed."""
        if self._file:
            disk.remove(self._file)
        return self._earlier


def _check(command: str) -> None:
    if not command.strip() or "\0" in command:
        raise CoveyError(Code.INVALID_ARGUMENTS, "the command is empty or holds a NUL character")
    if len(command.encode()) > MAX_COMMAND_BYTES:
        raise CoveyError(
            Code.TOO_LARGE, f"the command is over {MAX_COMMAND_BYTES:,} bytes; write it to a file"
        )
