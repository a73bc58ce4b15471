"""Starts and ends the stack's processes."""

import os
import subprocess
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from covey.local.files import ProcessId

MAX_LOG_BYTES = 5 << 20
# The kernel derives a start time from the boot time, which drifts when the clock is set.
START_TIME_SLACK = 30


def spawn(command: Sequence[str | Path], log: Path, **variables: str) -> psutil.Popen:
    if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
        log.replace(log.with_suffix(".old"))
    with log.open("ab") as output:
        return psutil.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            umask=0o022,
            env=os.environ | variables,
        )


def id_of(process: psutil.Process) -> ProcessId:
    return ProcessId(process.pid, process.create_time())


def process_of(wanted: ProcessId | None) -> psutil.Process | None:
    with suppress(psutil.Error):
        if wanted and is_alive(process := psutil.Process(wanted.pid)):
            return (
                process if abs(process.create_time() - wanted.started) < START_TIME_SLACK else None
            )
    return None


def descendants(ancestor: ProcessId) -> list[psutil.Process]:
    with suppress(psutil.Error):
        if process := process_of(ancestor):
            return process.children(recursive=True)
    return []


def is_alive(process: psutil.Process) -> bool:
    if isinstance(process, psutil.Popen):
        return process.poll() is None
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
