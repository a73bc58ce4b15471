"""One suite for every backend: each has a stack of its own, which its config.toml sets apart."""

import asyncio
import os
from dataclasses import dataclass

import pytest

from covey import Client
from covey_agents.config.sandbox import SandboxSettings
from covey_agents.config.settings import Settings
from covey_agents.executor.sandbox.probe import probe
from tests.support.stack import Home

BACKENDS = {
    "bubblewrap": {"backend": "bubblewrap"},
    "no-overlay": {"backend": "bubblewrap", "overlay": False},
    "landlock": {"backend": "landlock"},
}
LIMITS = "memory_mb = 600\nprocesses = 60\nfile_mb = 100\noutput_kb = 16\n"


@dataclass
class Shell:
    backend: str
    home: Home
    overlays: bool

    async def __call__(self, repo, command, **options):
        """A standalone call."""
        async with Client(repo) as covey:
            return await covey.call("run_shell", command=command, **options)

    async def ok(self, repo, command):
        result = await self(repo, command)
        assert result["exit_code"] == 0, result
        return result["stdout"]

    async def steps(self, repo, *steps, **options):
        """A goal whose steps run in order. Each is a command, or (path, new content)."""
        plan = [
            self.step(f"s{n}", step, [f"s{n - 1}"] if n else []) for n, step in enumerate(steps)
        ]
        return await self.plan(repo, plan, **options)

    async def plan(self, repo, steps, **options):
        async with Client(repo) as covey:
            return await (await covey.submit(plan={"steps": steps}, **options)).result()

    @staticmethod
    def step(name, step, needs=()):
        if isinstance(step, str):
            call = {"capability": "run_shell", "args": {"command": step}}
        else:
            call = {"capability": "write_file", "args": {"path": step[0], "content": step[1]}}
        return {"id": name, "needs": list(needs), **call}


@pytest.fixture(scope="session")
def shells(_environment, tmp_path_factory):
    started = {}

    def start(backend):
        if backend not in started:
            options = BACKENDS[backend]
            home = Home(tmp_path_factory.mktemp(backend) / "home")
            settings = Settings(str(home.path), sandbox=SandboxSettings(**options))
            found = asyncio.run(probe(settings))
            if found.name == "none":
                pytest.skip(found.detail)
            overlay = str(options.get("overlay", True)).lower()
            (home.path / "config.toml").write_text(
                f'[sandbox]\nbackend = "{options["backend"]}"\noverlay = {overlay}\n{LIMITS}'
            )
            # A key in the executor's own environment, which no command may inherit.
            assert home("up", env={"SOME_API_KEY": "inherited-secret"}).code == 0
            started[backend] = Shell(backend, home, found.overlays)
        return started[backend]

    yield start
    for shell in started.values():
        shell.home.close()


def _use(shells, backend, monkeypatch):
    shell = shells(backend)
    monkeypatch.setitem(os.environ, "COVEY_HOME", str(shell.home.path))
    return shell


@pytest.fixture(params=["bubblewrap", "landlock"])
def sh(request, shells, monkeypatch):
    return _use(shells, request.param, monkeypatch)


@pytest.fixture(params=BACKENDS)
def every_sh(request, shells, monkeypatch):
    """For what depends on how products are mounted."""
    return _use(shells, request.param, monkeypatch)


@pytest.fixture
def one_sh(stack):
    """For what is the same in every sandbox."""
    return Shell("auto", stack, False)


@pytest.fixture
def repo(make_repo):
    return make_repo({"app.txt": "one\n", ".gitignore": "out/\n"})
