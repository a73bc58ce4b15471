"""Starts and ends the stack's processes."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from covey.local.files import ProcessId

MAX_LOG_BYTES = 5 << 20
# The kernel derives a start time from the boot time, which drifts when the clock is set.
START_TIME_SLACK = 30


def spawn(command: Sequence[str | Path], log: Path, **variables: str) -> psutil.Process:
    with _open_log(log) as output:
        return psutil.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | variables,
        )


def fork(name: str, log: Path) -> psutil.Process | None:
    """Returns the child, and in the child None. Linux only."""
    with _open_log(log) as output:
        if pid := os.fork():
            return psutil.Process(pid)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    with suppress(OSError):
        Path("/proc/self/comm").write_text(name)  # For `ps` and `top`.
    return None


def _open_log(log: Path) -> BinaryIO:
    if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
        log.replace(log.with_suffix(".old"))
    log.touch(mode=0o600)
    return log.open("ab")


def id_of(process: psutil.Process) -> ProcessId:
    return ProcessId(process.pid, process.create_time())


def process_of(wanted: ProcessId | None) -> psutil.Process | None:
    with suppress(psutil.Error):
        if wanted is not None:
            process = psutil.Process(wanted.pid)
            if abs(process.create_time() - wanted.started) < START_TIME_SLACK and is_alive(process):
                return process
    return None


def descendants(ancestor: ProcessId) -> list[psutil.Process]:
    with suppress(psutil.Error):
        if process := process_of(ancestor):
            return process.children(recursive=True)
    return []


def is_alive(process: psutil.Process) -> bool:
    with suppress(ChildProcessError):  # A child of ours is reaped here.
        return os.waitpid(process.pid, os.WNOHANG)[0] == 0
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def ask_to_end(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        process.terminate()


def end_all(candidates: Iterable[psutil.Process | None], patience: float = 5) -> bool:
    """Whether there were any. An agent drains on the first request, and gives up on the second."""
    processes = [process for process in candidates if process is not None]
    for seconds, send in ((0.5, ask_to_end), (patience, ask_to_end), (patience, _kill)):
        for process in filter(is_alive, processes):
            send(process)
        deadline = time.monotonic() + seconds
        while any(map(is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.02)
    return bool(processes)


def _kill(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        process.kill()
