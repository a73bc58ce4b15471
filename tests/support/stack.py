"""Real Covey processes for tests: the CLI, a local stack and plug-in agents."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from covey_protocol.facts import Decision

COVEY = [sys.executable, "-m", "covey"]


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


class Home:
    """A COVEY_HOME. Calling it runs the CLI, which starts the stack on first use."""

    def __init__(self, path, env=None):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.env = {"COVEY_HOME": str(path), **(env or {})}
        self._processes = []

    def __call__(self, *args, cwd=None, env=None, input="", timeout=120):
        done = subprocess.run(
            [*COVEY, *map(str, args)],
            cwd=cwd or self.path.parent,
            env=os.environ | self.env | (env or {}),
            input=input,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert "Traceback" not in done.stderr.replace("  | Traceback", ""), done.stderr
        return Run(done.returncode, done.stdout, done.stderr)

    def spawn(self, *command, env=None, **options):
        """A process that ends with this home."""
        process = subprocess.Popen(command, env=os.environ | self.env | (env or {}), **options)
        self._processes.append(process)
        return process

    def plug_in(self, source, env=None):
        """Runs an agent's source code, and returns its process once it is registered."""
        process = self.spawn(sys.executable, "-c", textwrap.dedent(source), env=env)

        def registered():
            assert process.poll() is None, "the plug-in exited"
            return any(card["pid"] == process.pid for card in self.agents())

        wait_for(registered)
        return process

    def agents(self, role=None):
        return [card for card in self("agents", "--json").json if role in (None, card["role"])]

    def end_processes(self):
        while self._processes:
            process = self._processes.pop()
            try:
                process.terminate()
                process.wait(2)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def close(self):
        self.end_processes()
        self("down")


@contextmanager
def configured_home(path, config, secret):
    """A home with this `config.toml`, which `Client` uses too. No log of it may show `secret`."""
    home = Home(path)
    (home.path / "config.toml").write_text(config)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("COVEY_HOME", str(home.path))
            yield home
    finally:
        home.close()
    assert not [log for log in home.path.glob("logs/*") if secret in log.read_text()]


async def grant(question):
    """An approver that says yes."""
    return Decision(key=question.key, granted=True)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value


def git(repo, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(["git", *identity, *args], cwd=repo, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_files(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
