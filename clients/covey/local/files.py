"""What the local stack keeps on disk, for the supervisor and its clients to find each other."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from covey import __version__
from covey_agents.config.load import user_config_file
from covey_agents.workspace.disk import io_errors, replace_file
from covey_bus.address import Address


class ProcessId(Struct, frozen=True):
    """With its start time, since a number alone may have passed to a stranger."""

    pid: int
    started: float


class StackRecord(Struct):
    port: int = 0
    token: str = ""
    build: str = ""
    python: str = ""
    ready: bool = False
    supervisor: ProcessId | None = None
    server: ProcessId | None = None
    agents: list[ProcessId] = []

    @property
    def address(self) -> Address:
        return Address(f"nats://127.0.0.1:{self.port}", False, {"token": self.token})


class StackFiles:
    def __init__(self, home: Path) -> None:
        self.home, self.folder = home, home / "local"
        self.logs = home / "logs"
        self.supervisor_lock = self.folder / "supervisor.lock"
        self.users_lock = self.folder / "users.lock"
        self.start_lock = self.folder / "start.lock"
        self._record = self.folder / "stack.json"

    def create(self) -> None:
        with io_errors(f"create Covey's state folder {self.home}"):
            for folder in (self.home, self.folder, self.logs):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def read(self) -> StackRecord:
        try:
            return msgspec.json.decode(self._record.read_bytes(), type=StackRecord)
        except (OSError, msgspec.DecodeError):
            return StackRecord()

    def write(self, record: StackRecord) -> None:
        replace_file(self._record, msgspec.json.encode(record), mode=0o600)

    def log_of(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def last_words(self, name: str) -> str:
        log = self.log_of(name)
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        return f"{lines[-1][:300]} (see {log})" if lines else f"see {log}"


def current_build() -> str:
    """What the agents were started with. When it changes, they are replaced."""
    config = user_config_file()
    digest = hashlib.sha256(config.read_bytes() if config.is_file() else b"").hexdigest()
    return f"{__version__}+{digest[:12]}"


@contextmanager
def locked(path: Path, mode: int) -> Iterator[bool]:
    """Whether the lock was had. The kernel frees it if this process dies."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, mode)
        except BlockingIOError:
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)
