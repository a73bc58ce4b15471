"""A process that runs one object's methods. It starts when called and ends when left alone, so
its memory goes back to the system, and a crash in a model or a store harms nothing else."""

import asyncio
import os
import pickle
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from covey_protocol.errors import Code, CoveyError

Host = TypeVar("Host")
P = ParamSpec("P")
T = TypeVar("T")

LINGER_SECONDS = 30
ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "OPENBLAS_NUM_THREADS": "1",
}


class Child(Generic[Host]):
    def __init__(self, make: Callable[[], Host], idle_priority: bool = False) -> None:
        """`make` is pickled, and called in the child."""
        self._make, self._idle_priority = make, idle_priority
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self.loaded: dict[object, bool] = {}
        """For the caller to note what the process holds. Emptied when it ends."""

    async def call(
        self, method: Callable[Concatenate[Host, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """One call at a time. Cancelling one ends the process, which may be deep in it."""
        async with self._turn:
            if self._timer:
                self._timer.cancel()
            try:
                result = await self._exchange((method.__name__, args, kwargs))
            except (EOFError, OSError):
                self.close()
                raise CoveyError(Code.AGENT_LOST, "the process for vectors died") from None
            except asyncio.CancelledError:
                self.close()
                raise
            self._timer = asyncio.get_running_loop().call_later(LINGER_SECONDS, self.close)
        if isinstance(result, CoveyError):
            raise result
        return cast(T, result)

    def close(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
        self._process = None
        self.loaded.clear()

    async def _exchange(self, request: object) -> Any:
        requests = [request]
        if self._process is None or self._process.returncode is not None:
            self.close()
            self._process = await self._start()
            requests.insert(0, self._make)
        assert self._process.stdin and self._process.stdout
        self._process.stdin.writelines(map(pickle.dumps, requests))
        replies = self._process.stdout
        length = int.from_bytes(await replies.readexactly(8))
        return pickle.loads(await replies.readexactly(length))

    async def _start(self) -> asyncio.subprocess.Process:
        # -P: a module in the current folder must not be imported in place of ours.
        command = [sys.executable, "-P", "-m", __name__]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, env=os.environ | ENVIRONMENT
        )
        if self._idle_priority:
            os.setpriority(os.PRIO_PROCESS, process.pid, 19)
            if sys.platform == "linux":
                with suppress(PermissionError):
                    os.sched_setscheduler(process.pid, os.SCHED_IDLE, os.sched_param(0))
        return process


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints goes to the log
    with suppress(EOFError, BrokenPipeError):
        host = pickle.load(sys.stdin.buffer)()
        while True:
            name, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                reply = pickle.dumps(getattr(host, name)(*args, **kwargs))
            except CoveyError as error:
                reply = pickle.dumps(error)
            replies.write(len(reply).to_bytes(8) + reply)
            replies.flush()


def _exit_with_parent() -> None:
    """The pipe closes however the parent ends. A call that is under way gets a second more."""
    poll = select.poll()
    poll.register(sys.stdin, select.POLLHUP)
    poll.poll()
    time.sleep(1)
    os._exit(0)


if __name__ == "__main__":
    _serve()
