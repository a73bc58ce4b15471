"""The local stack, as a client sees it: started on first use, shared by every shell."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from covey.local.files import StackFiles, current_build, locked
from covey_bus.address import Address
from covey_protocol.errors import Code, CoveyError

START_SECONDS = 120
POLL_SECONDS = 0.02

# Enough to run Python, to find programs and to download a model. No key comes along.
INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "HOME", "USER", "LANG", "COVEY_HOME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
)
INHERITED_PREFIXES = ("XDG_", "SSL_CERT_", "HF_HUB_", "HF_HOME", "HF_ENDPOINT", "REQUESTS_CA_")


class Stack:
    def __init__(self, home: Path) -> None:
        self.files = StackFiles(home)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """The stack does not exit while anyone holds this."""
        self.files.create()
        with locked(self.files.users_lock, fcntl.LOCK_SH):
            try:
                yield
            finally:
                with suppress(OSError):
                    os.utime(self.files.users_lock)

    def is_supervised(self) -> bool:
        if not self.files.folder.is_dir():
            return False
        with locked(self.files.supervisor_lock, fcntl.LOCK_SH | fcntl.LOCK_NB) as free:
            return not free

    def address(self) -> Address | None:
        """None unless the stack is up, and runs this version with today's config file."""
        record = self.files.read()
        return record.address if record.ready and self._is_current() else None

    def start(self, announce: Callable[[str], None]) -> None:
        """Returns once a supervisor runs. Two first commands at once start one."""
        with locked(self.files.start_lock, fcntl.LOCK_EX):
            self._await_record()
            if self._is_current():
                return
            self._provide_programs(announce)
            if self.is_supervised() and (old := self.files.read().supervisor):
                # It leaves its processes running, for the next one to take over.
                with suppress(ProcessLookupError):
                    os.kill(old.pid, signal.SIGHUP)
            self._wait(lambda: not self.is_supervised())
            self._spawn()

    def wait_until_ready(self) -> Address:
        def ready() -> bool:
            # Under this lock, no other command is between two supervisors.
            with locked(self.files.start_lock, fcntl.LOCK_SH):
                if not self.is_supervised():
                    raise self._failed()
                return self.files.read().ready

        self._wait(ready)
        return self.files.read().address

    def stop(self) -> bool:
        """Whether anything was running. Goals that are under way resume at the next start."""
        from covey.local.processes import descendants, end_all, process_of

        if not self.files.folder.is_dir():
            return False
        with locked(self.files.start_lock, fcntl.LOCK_EX):
            self._await_record()
            record = self.files.read()
            helpers = [child for agent in record.agents for child in descendants(agent)]
            was_running = end_all([process_of(record.supervisor)], patience=20)
            record = self.files.read()
            was_running |= end_all([process_of(agent) for agent in record.agents])
            return end_all([*helpers, process_of(record.server)]) or was_running

    def _await_record(self) -> None:
        """If it was deleted or damaged, a running supervisor soon writes it again."""
        self._wait(lambda: bool(self.files.read().supervisor) or not self.is_supervised())

    def _is_current(self) -> bool:
        record = self.files.read()
        return (
            self.is_supervised()
            and record.build == current_build()
            and Path(record.python).exists()
        )

    def _provide_programs(self, announce: Callable[[str], None]) -> None:
        from covey_agents.programs import provide

        provide("nats-server", self.files.home, announce)
        # Without it there may be another sandbox; `covey doctor` says what is missing.
        with suppress(CoveyError):
            provide("bwrap", self.files.home, announce)

    def _spawn(self) -> None:
        import subprocess

        environment = {
            name: value
            for name, value in os.environ.items()
            if name.upper() in INHERITED or name.startswith(INHERITED_PREFIXES)
        }
        environment["PYTHONUTF8"] = "1"  # The first shell's locale must not decide how paths read.
        if "COVEY_HOME" in environment:
            environment["COVEY_HOME"] = str(self.files.home)
        with self.files.log_of("supervisor").open("ab") as log:
            # The launcher exits once the supervisor holds its lock, so no child is left to reap.
            launcher = subprocess.run(
                [sys.executable, "-P", "-m", "covey.local.supervisor", self.files.home],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.files.folder,
                env=environment,
                start_new_session=True,
            )
        if launcher.returncode:
            raise self._failed()

    def _wait(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise self._failed()
            time.sleep(POLL_SECONDS)

    def _failed(self) -> CoveyError:
        cause = self.files.last_words("supervisor")
        return CoveyError(Code.BUS_UNAVAILABLE, f"the local stack did not start: {cause}")
