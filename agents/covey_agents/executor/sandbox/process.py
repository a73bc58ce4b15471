"""Starts a warden for one command, and gathers what the command prints."""

import asyncio
import marshal
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import covey_agents
from covey_agents.config.sandbox import SandboxSettings
from covey_agents.executor.sandbox.backends import Sandbox
from covey_agents.executor.sandbox.box import Box
from covey_agents.executor.sandbox.output import Output
from covey_agents.executor.sandbox.warden.orders import Orders
from covey_protocol.errors import Code, CoveyError

MAX_OUTPUT_BYTES = 1 << 30
TICK_SECONDS = 0.5
KILLED = 137

WARDEN = [
    *(sys.executable, "-I", "-S", "-X", "utf8", "-c"),
    "import sys; sys.path.append(sys.argv[1])\n"
    "from covey_agents.executor.sandbox.warden.main import main; main()",
    str(Path(covey_agents.__file__).parents[1]),
]
SHELL = shutil.which("bash", path="/bin:/usr/bin:/run/current-system/sw/bin") or "/bin/sh"
# Tells a sandbox that could not start from a command that failed.
ANNOUNCE = ["/bin/sh", "-c", 'echo began >&3; exec "$@" 3>&-', "sh"]


@dataclass
class Run:
    """A command's state, which grows as it runs."""

    stdout: Output
    stderr: Output
    exit_code: int = -1
    stopped: str | None = None
    """Why it was ended: `timeout`, `cancelled`, `memory`, `processes` or `output`."""

    @classmethod
    def fresh(cls, settings: SandboxSettings) -> "Run":
        return cls(Output(settings.output_kb << 10), Output(settings.output_kb << 10))


def memory_limit(settings: SandboxSettings) -> int:
    if settings.memory_mb:
        return settings.memory_mb << 20
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2


async def run(
    sandbox: Sandbox,
    box: Box,
    command: str,
    settings: SandboxSettings,
    timeout: float,
    state: Run,
    on_output: Callable[[], None] = lambda: None,
) -> None:
    """Fills in `state`. However it ends, a cancel included, no process of the command is left.

    `on_output` is called now and then, when there is more of it.
    """
    loop = asyncio.get_running_loop()
    report, report_writer = os.pipe()
    with os.fdopen(report, "rb", buffering=0) as findings:
        orders = Orders(
            argv=[*ANNOUNCE, SHELL, "-c", "--", command],
            cwd=str(box.cwd),
            env=box.env,
            network=box.network,
            report=report_writer,
            last_descriptor=max([report_writer, *box.locks]),
            memory_bytes=memory_limit(settings),
            processes=settings.processes,
            file_bytes=settings.file_mb << 20,
        )
        try:
            sandbox.confine(orders, box)
            transport, watcher = await loop.subprocess_exec(
                partial(_Watcher, state),
                *WARDEN,
                stdin=subprocess.PIPE,
                cwd="/",
                env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"},
                pass_fds=[report_writer, *box.locks],
                start_new_session=True,
            )
        finally:
            os.close(report_writer)
        watcher.lifeline.write(marshal.dumps(dict[str, Any](orders)))
        try:
            await watcher.follow(loop.time() + timeout, on_output)
        except asyncio.CancelledError:
            watcher.stop("cancelled")
            raise
        finally:
            await watcher.finish()
            code = transport.get_returncode() or 0
            state.exit_code = code if code >= 0 else 128 - code
            transport.close()
        os.set_blocking(report, False)
        said = (findings.read(1024) or b"").decode().split()
    state.stopped = state.stopped or next((word for word in said if word != "began"), None)
    if state.stopped:
        state.exit_code = state.exit_code or KILLED
    if "began" not in said and not state.stopped:
        cause = str(state.stderr).strip().rpartition("\n")[2] or f"exit code {state.exit_code}"
        raise CoveyError(Code.NO_SANDBOX, f"the sandbox did not start: {cause}")


class _Watcher(asyncio.SubprocessProtocol):
    def __init__(self, state: Run) -> None:
        self._state = state
        self._exited, self._drained = asyncio.Event(), asyncio.Event()
        self._has_news = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        lifeline = transport.get_pipe_transport(0)
        assert isinstance(lifeline, asyncio.WriteTransport)
        self.lifeline = lifeline

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        stream = self._state.stdout if fd == 1 else self._state.stderr
        stream.add(data)
        self._has_news = True
        if stream.size > MAX_OUTPUT_BYTES:
            self.stop("output")

    def process_exited(self) -> None:
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    def stop(self, reason: str) -> None:
        self._state.stopped = self._state.stopped or reason
        self.lifeline.close()

    async def follow(self, deadline: float, on_output: Callable[[], None]) -> None:
        now = asyncio.get_running_loop().time
        while not await _happens(self._exited, min(TICK_SECONDS, deadline - now())):
            if now() >= deadline:
                return self.stop("timeout")
            if self._has_news:
                self._has_news = False
                on_output()
        return None

    async def finish(self) -> None:
        self.lifeline.close()
        await self._exited.wait()
        # Without a sandbox, a process that the warden could not end may hold the pipes open.
        await _happens(self._drained, 2)


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
