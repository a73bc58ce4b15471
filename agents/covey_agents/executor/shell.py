"""The `run_shell` capability."""

import asyncio
import math
import secrets
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import structlog
from pydantic import Field

from covey_agents.config.settings import Settings
from covey_agents.executor.checkouts import disk
from covey_agents.executor.checkouts.collect import collect, drop_after_boot
from covey_agents.executor.checkouts.job import Job, without_denied
from covey_agents.executor.checkouts.prepared import Prepared
from covey_agents.executor.checkouts.shelf import Shelf
from covey_agents.executor.checkouts.stage import Aftermath
from covey_agents.executor.checkouts.staleness import holds_dependencies
from covey_agents.executor.commands import Commands, users_products
from covey_agents.executor.sandbox.probe import probe
from covey_agents.executor.sandbox.process import MAX_OUTPUT_BYTES, Run, memory_limit
from covey_agents.executor.sandbox.toolchains import venvs_named
from covey_agents.workspace.disk import replace_file
from covey_agents.workspace.trees import Trees
from covey_agents.workspace.wording import shown, some
from covey_bus.agent import Agent
from covey_bus.bus import Bus
from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError
from covey_protocol.policy import Request, Ruling, judge

log = structlog.get_logger()

PROBE_AGAIN_SECONDS = 300
# The kernel takes no single argument over 128 KiB.
MAX_COMMAND_BYTES = 120_000
MAX_LISTED, MAX_LINE, MAX_INTERRUPTED = 20, 200, 4_000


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
        job, setup_problem = await self._with_dependencies(ctx, commands, job)
        await _approve_if_bare(ctx, commands, "this command")

        state = Run.fresh(self._settings.sandbox)
        transcript = _Transcript(ctx, Shelf(self._settings.home, job.goal), state)
        try:
            after = await commands.run(job, command, timeout, state, transcript.update)
        except asyncio.CancelledError:
            transcript.update()
            if not ctx.cancelled:  # The executor is stopping, and another will run the call.
                raise
            raise CoveyError(Code.CANCELLED, "the command was cancelled", _output(state)) from None
        tree = self._trees.store.write(after.tree, denied)
        await self._trees.share(ctx.bus, tree, ctx.tree)
        ctx.tree = tree

        result = _output(state) | self._remarks(job, state, after, timeout)
        # A model's other commands may well read a product and no source.
        is_check = not ctx.by_model or command == ctx.scope.check
        if doubt := after.doubt or (is_check and after.suspicion):
            result |= {"faithful": False, "reason": doubt}
        extras = {"setup": setup_problem, "interrupted_attempt": transcript.close()}
        result |= {name: value for name, value in extras.items() if value}
        if ctx.direct and state.exit_code:
            code = Code.TIMEOUT if state.stopped == "timeout" else Code.COMMAND_FAILED
            raise CoveyError(code, _summary(command, result), result)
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

    async def _with_dependencies(
        self, ctx: Context, commands: Commands, job: Job
    ) -> tuple[Job, str | None]:
        """Runs the setup command if this machine needs it. Also returns why that did not work."""
        workspace, home = job.workspace, self._settings.home
        if not workspace.setup or any(holds_dependencies(at / p) for p, at in job.origins.items()):
            return job, None
        prepared = await asyncio.to_thread(
            Prepared, home, self._trees.store, workspace, job.base, commands.sandbox.name
        )
        if prepared.result() is None:
            # A goal asks, and fails, only once.
            failure = Shelf(home, job.goal).folder / "setup-failure"
            if failure.exists():
                return job, failure.read_text()
            if problem := await self._set_up(ctx, commands, job, prepared):
                if job.lasting:
                    failure.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    replace_file(failure, problem.encode())
                return job, problem
        return prepared.added_to(job), None

    async def _set_up(
        self, ctx: Context, commands: Commands, job: Job, prepared: Prepared
    ) -> str | None:
        command = job.workspace.setup or ""
        online, offline = (_ruling(ctx, command, online) for online in (True, False))
        # With nobody to grant the network, it may still succeed without.
        network = online.action != "deny"
        ruling = online if network else offline
        try:
            if ruling.action == "deny":
                raise CoveyError(Code.DENIED, ruling.reason)
            if ruling.action == "ask":
                await ctx.approve(f"run the project's setup command, with network: {command}")
            await _approve_if_bare(ctx, commands, f"the project's setup command: {command}")
        except CoveyError as error:
            if error.code != Code.DENIED:
                raise
            return f"the setup command was not run: {error}"
        ctx.progress(f"Setting up: {command}")
        state = Run.fresh(self._settings.sandbox)
        own_goal = f"setup-{secrets.token_hex(8)}"
        setup = replace(job, tree=job.base, goal=own_goal, lasting=False, network=network)
        setup = replace(setup, origins={}, is_setup=True)
        await commands.prepare(setup, prepared, state)
        if prepared.result():
            return None
        why = "" if network else f" (it had no network: {online.reason})"
        return f"setup failed{why}: {_summary(command, _output(state))}"

    def _remarks(self, job: Job, state: Run, after: Aftermath, timeout: float) -> dict[str, Any]:
        limits = self._settings.sandbox
        reasons = {
            "timeout": f"it ran for over {timeout:g} s",
            "memory": f"it used over {memory_limit(limits) >> 20} MB (sandbox.memory_mb)",
            "processes": f"it had over {limits.processes} processes (sandbox.processes)",
            "output": f"it printed over {MAX_OUTPUT_BYTES >> 20} MB",
        }
        withheld = [path for path in job.workspace.withheld if path not in job.origins]
        remarks: dict[str, Any] = {
            "stopped": reasons.get(state.stopped or ""),
            "timed_out": state.stopped == "timeout",
            "changed": _listed(after.changed),
            "not_staged": _listed(after.refused),
            "stale_products_removed": _listed(after.stale) if state.exit_code else None,
            "withheld": _listed(withheld) if state.exit_code else None,
        }
        return {name: value for name, value in remarks.items() if value}


class _Transcript:
    """Shows a running command's latest line, and keeps its output in case the executor dies."""

    def __init__(self, ctx: Context, shelf: Shelf, state: Run) -> None:
        self._ctx, self._state = ctx, state
        self._file: Path | None = shelf.output_file(ctx.key) if ctx.goal else None
        self._earlier = self._file.read_text("utf-8") if self._file and self._file.exists() else ""

    def update(self) -> None:
        text = f"{self._state.stdout}{self._state.stderr}"
        if line := _last_line(text):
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


async def _approve_if_bare(ctx: Context, commands: Commands, what: str) -> None:
    if (sandbox := commands.sandbox).name == "none":
        await ctx.approve(
            f"no sandbox works here ({sandbox.detail}; to fix it, {sandbox.fix}), "
            f"so nothing would confine {what}"
        )


def _ruling(ctx: Context, command: str, online: bool) -> Ruling:
    request = Request("run_shell", {"command": command}, "execute", staged=True, online=online)
    return judge(ctx.scope.policy, request)


def _output(state: Run) -> dict[str, Any]:
    result = {
        "exit_code": state.exit_code,
        "stdout": str(state.stdout),
        "stderr": str(state.stderr),
    }
    return result | ({"truncated": True} if state.stdout.cut or state.stderr.cut else {})


def _summary(command: str, result: dict[str, Any]) -> str:
    what = " ".join(command.split())
    what = f"`{what[:77]}...`" if len(what) > 80 else f"`{what}`"
    ending = f"exited with {result['exit_code']}"
    if "stopped" in result:
        ending = f"was stopped because {result['stopped']}"
    line = _last_line(result["stderr"]) or _last_line(result["stdout"])
    parts = [f"{what} {ending}: {line}" if line else f"{what} {ending}"]
    if "withheld" in result:
        parts.append(f"withheld from it: {some(result['withheld'], 5)}")
    if "stale_products_removed" in result:
        parts.append(f"out of date, so removed: {some(result['stale_products_removed'], 5)}")
    return "; ".join([*parts, *filter(None, [result.get("setup")])])


def _last_line(text: str) -> str:
    lines = text.rstrip()[-MAX_LINE:].splitlines()
    return "".join(filter(str.isprintable, lines[-1])).strip() if lines else ""


def _listed(paths: list[str]) -> list[str]:
    more = [f"and {len(paths) - MAX_LISTED} more"] if len(paths) > MAX_LISTED else []
    return [*map(shown, paths[:MAX_LISTED]), *more]
