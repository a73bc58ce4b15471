"""A bus that processes with separate COVEY_HOMEs share, as machines would."""

import asyncio
import json
import os
import random
import socket
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from covey import Client
from covey.discovery import named_bus
from covey_agents.config.settings import BusSettings, KnowledgeSettings, Settings
from covey_bus.bus import Bus
from tests.support.plans import ROOT
from tests.support.stack import COVEY, Home, wait_for

TOOLBOX = "from tests.support.toolbox import agent; agent.run()"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    """One whose route and monitoring ports are free too, below those that the kernel hands out."""
    while True:
        port = random.SystemRandom().randrange(20_000, 28_000)
        with suppress(OSError):
            for offset in (0, 2000, 4000):
                socket.create_server(("127.0.0.1", port + offset)).close()
            return port


def for_any_server(config):
    """The images have a server that can sync each write. The one here may not."""
    config.write_text(config.read_text().replace("sync_interval: always", ""))


class Machines:
    """Each name is a machine: a COVEY_HOME, and the variables that lead it to the bus."""

    def __init__(self, path):
        self.path, self.port = Path(path), free_port()
        self._homes = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # The server goes last, or each agent would wait to tell it goodbye.
        for name in sorted(self._homes, key=lambda name: name.startswith(("server", "nats"))):
            self._homes[name].end_processes()

    def variables(self, member):
        return {"COVEY_NATS_URL": f"nats://127.0.0.1:{self.port}"}

    def machine(self, name, member=None):
        if name not in self._homes:
            self._homes[name] = Home(self.path / name, self.variables(member or name))
        return self._homes[name]

    def client(self, repo=None, member="operator"):
        variables = self.machine(member).env
        settings = Settings(
            state=str(self.machine(member).path),
            bus=BusSettings(variables.get("COVEY_NATS_URL"), variables.get("COVEY_CREDENTIALS")),
            knowledge=KnowledgeSettings(embeddings="off"),
        )
        return Client(repo, settings=settings)

    def bus(self, role):
        """The bus as an agent of this role has it."""
        return Bus(named_bus(self.client(member=role).settings), role, patience=10)

    def start(self, name, *command, member=None, env=None, cwd=ROOT):
        home = self.machine(name, member)
        with (home.path / "stderr").open("ab") as log:
            return home.spawn(*map(str, command), env=env, stderr=log, cwd=cwd)

    def end(self, pid):
        started = (process for home in self._homes.values() for process in home._processes)
        next(process for process in started if process.pid == pid).kill()

    def log_of(self, name):
        return (self.path / name / "stderr").read_text()

    def serve(self, *options):
        store = self.path / "store"
        command = ["nats-server", "-js", "-a", "127.0.0.1", "-p", self.port, "-sd", store]
        return self._listening(self.start("server", *command, *options))

    def agent(self, role, *options, name=None, env=None):
        return self.start(name or role, *COVEY, "agent", role, *options, member=role, env=env)

    def plug_in(self, role, source, env=None):
        return self.start(role, sys.executable, "-c", textwrap.dedent(source), env=env)

    def await_agents(self, *processes):
        async def join():
            async with asyncio.timeout(150), self.client() as client:
                while {p.pid for p in processes} - {card.pid for card in await client.agents()}:
                    for process in processes:
                        assert process.poll() is None, f"{process.args} exited"
                    await asyncio.sleep(0.2)

        # In a thread, since the test may have an event loop of its own.
        with ThreadPoolExecutor() as pool:
            pool.submit(asyncio.run, join()).result()

    def _listening(self, server):
        wait_for(lambda: server.poll() is not None or is_listening(self.port))
        assert server.poll() is None, self.log_of("server")
        return server


class SecuredMachines(Machines):
    """On what `covey cluster init` writes."""

    def __init__(self, path, plug_ins=()):
        super().__init__(path)
        self.folder = self.path / "cluster"
        self.admin("init", "--host", f"127.0.0.1:{self.port}", "--no-sync")
        for name in plug_ins:
            self.admin("add", *name.split())

    def admin(self, *arguments):
        command = [*COVEY, "cluster", *arguments, "--dir", str(self.folder), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def credentials(self, member):
        return self.folder / "credentials" / f"{member}.json"

    def variables(self, member):
        return {"COVEY_CREDENTIALS": str(self.credentials(member))}

    def serve(self):
        config = self.folder / "server" / "nats-1.conf"
        return self._listening(self.start("server", *COVEY, "cluster", "serve", config))
