"""The servers and agents, each with a COVEY_HOME of its own, on what `covey cluster` writes."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Self

from benchmarks.chaos import network
from covey import Client
from covey.cluster.folder import ClusterFolder
from covey.cluster.roster import Node
from covey_agents.config.settings import BusSettings, KnowledgeSettings, Settings
from covey_agents.programs import provide

COVEY = [sys.executable, "-m", "covey"]
ROLES = ("coordinator", "napper", "executor")
# Soon enough that goals are archived in the middle of the faults.
CONFIG = "[bus]\narchive_after = 2\n"


class Process:
    def __init__(self, kind: str, home: Path, command: list[str], env: dict[str, str]) -> None:
        self.kind, self._home, self._command = kind, home, command
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("COVEY_", "OTEL_"))}
        self._env = inherited | env | {"COVEY_HOME": str(home), "COVEY_EMBEDDINGS": "off"}
        self.afflicted = False
        home.mkdir()
        (home / "config.toml").write_text(CONFIG)
        self.start()

    def start(self) -> None:
        with (self._home / "stderr").open("ab") as log:
            self._started_at = log.tell()
            self.running = subprocess.Popen(self._command, env=self._env, stderr=log)

    async def ready(self) -> None:
        while b"ready" not in (self._home / "stderr").read_bytes()[self._started_at :]:
            await asyncio.sleep(0.1)

    def kill(self) -> None:
        self.running.kill()
        self.running.wait()

    def freeze(self, frozen: bool) -> None:
        self.running.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)


class Fleet:
    def __init__(self, path: Path, nodes: list[Node]) -> None:
        self._path, self._nodes, self._folder = path, nodes, ClusterFolder(path / "cluster")
        self.starts = path / "starts"
        self.servers: list[Process] = []
        self.agents: list[Process] = []

    async def __aenter__(self) -> Self:
        self._folder.create(self._nodes, [], sync=False)
        self._folder.add("napper", "napper", trusted=False)
        self.starts.touch()
        programs = provide("nats-server", self._path).parent
        for host in range(len(self._nodes)):
            serve = [*COVEY, "cluster", "serve", str(self._folder.server / f"nats-{host + 1}.conf")]
            path = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
            self.servers.append(self._spawn("server", host, serve, path))
        for role in ROLES:
            command = [*COVEY, "agent", role]
            if role == "napper":
                command = [sys.executable, "-m", "benchmarks.chaos.worker", str(self.starts)]
            credentials = {"COVEY_CREDENTIALS": str(self._folder.credentials(role))}
            for host in range(max(2, len(self._nodes))):
                self.agents.append(self._spawn(role, host, command, credentials))
        self._supervising = asyncio.create_task(self._supervise())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._supervising.cancel()
        for process in (*self.agents, *self.servers):
            process.kill()

    def client(self, repository: Path) -> Client:
        settings = Settings(
            state=str(self._path / "client"),
            bus=BusSettings(credentials=str(self._folder.credentials("operator"))),
            knowledge=KnowledgeSettings(embeddings="off"),
        )
        return Client(repository, settings=settings)

    def _spawn(self, kind: str, host: int, command: list[str], env: dict[str, str]) -> Process:
        where = network.on_host(host) if len(self._nodes) > 1 else []
        return Process(kind, self._path / f"{kind}-{host}", [*where, *command], env)

    async def _supervise(self) -> None:
        """As systemd would: an agent that starts while the bus is down exits."""
        while True:
            await asyncio.sleep(0.5)
            for process in self.agents:
                if not process.afflicted and process.running.poll() is not None:
                    process.start()
