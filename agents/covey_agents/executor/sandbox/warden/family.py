"""The processes below the warden. It adopts their orphans, so none can slip away."""

# pathlib is slow to import.
# ruff: noqa: PTH123, PTH208

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    # `signal` only wraps this in enums, and takes longer to import than a short command runs.
    import _signal as signal

PARENT, GROUP, RESIDENT_PAGES = 1, 2, 21


def members() -> dict[int, list[bytes]]:
    """Each descendant's fields in /proc/PID/stat, from its state on."""
    children: dict[int, list[tuple[int, list[bytes]]]] = {}
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        if name.isdigit() and (fields := _status(int(name))):
            children.setdefault(int(fields[PARENT]), []).append((int(name), fields))
    found, parents = {}, [os.getpid()]
    while parents:
        for pid, fields in children.pop(parents.pop(), ()):
            found[pid] = fields
            parents.append(pid)
    return found


def includes(pid: int) -> bool:
    """Takes a target as kill(2) does: a process, a thread, or a group if negative."""
    if pid < 0:
        return any(int(fields[GROUP]) == -pid for fields in members().values())
    while fields := _status(pid):
        if (pid := int(fields[PARENT])) == os.getpid():
            return True
    return False


def broken_limit(processes: int, memory_bytes: int) -> str | None:
    family = members()
    if len(family) > processes:
        return "processes"
    resident = sum(int(fields[RESIDENT_PAGES]) for fields in family.values())
    # The quick sum counts a shared page once for each process; the slow one does not.
    if resident * os.sysconf("SC_PAGE_SIZE") > memory_bytes < sum(map(_own_bytes, family)):
        return "memory"
    return None


def kill(leader: int) -> None:
    _kill(-leader)
    _kill(leader)


def end(leader: int) -> None:
    """Returns when no descendant is left."""
    _kill(-leader)
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in members():
                    _kill(pid)
                os.wait()
    except ChildProcessError:
        pass


def restore_signals() -> None:
    """An ignored signal stays ignored across exec, and Python ignores some."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)


def threads_on_machine() -> int:
    return int(read_proc("loadavg").split()[3].partition(b"/")[2])


def read_proc(name: str) -> bytes:
    """Empty if the process has gone."""
    try:
        with open(f"/proc/{name}", "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def _status(pid: int) -> list[bytes]:
    return read_proc(f"{pid}/stat").rpartition(b")")[2].split()


def _own_bytes(pid: int) -> int:
    kilobytes = read_proc(f"{pid}/smaps_rollup").partition(b"\nPss:")[2].split()
    return int(kilobytes[0]) << 10 if kilobytes else 0


def _kill(target: int) -> None:
    try:
        os.kill(target, signal.SIGKILL)
    except OSError:
        return
