"""Types the manual's commands, as its reader would. Only `covey` runs, and never in a shell."""

import json
import os
import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import httpx

from tests.docs.manual import localised
from tests.support.cluster import free_port, is_listening
from tests.support.stack import COVEY, wait_for
from tests.support.terminal import Terminal

VARIABLES = ("COVEY_MODEL", "COVEY_BASE_URL", "COVEY_CREDENTIALS")
GREETINGS = {
    "acp": {"protocolVersion": 1},
    "mcp": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "reader", "version": "1"},
    },
}


class Reader:
    """`blanks` are the real values of the words that stand for one, such as `ID`."""

    def __init__(self, home, folder, model, **blanks):
        self.home, self.folder, self.blanks = home, folder, blanks
        self._model, self._env, self._port = model, dict(model.env), free_port()

    def types(self, line):
        line = localised(line, self._model.url)
        line = re.sub(r"\w+\.example\b", "127.0.0.1", line.replace("bus.example", self._bus))
        words = shlex.split(line, comments=True)
        words = [self.blanks.get(word, os.path.expanduser(word)) for word in words]  # noqa: PTH111
        if words[0] == "export":
            self._env |= _assignments(words[1:])
            return self._run(["init"], self._env, "")
        typed = ""
        if words[:3] == ["pytest", "2>&1", "|"]:
            test = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
            typed, words = subprocess.check_output(test, cwd=self.folder, text=True), words[3:]
        program = next((n for n, word in enumerate(words) if "=" not in word), 0)
        assert words[program] in ("covey", "scripts/covey"), f"add it to NOT_RUN: {line}"
        env, words = self._env | _assignments(words[:program]), words[program + 1 :]
        match words:
            case [*words, "<", name]:
                return self._run(words, env, self._file(name).read_text())
            case [*words, ">", name]:
                return self._file(name).write_text(self._run(words, env, typed))
        return self._run(words, env, typed)

    def serves(self, *words, env=None):
        """Starts a command that listens on a port, and returns its URL."""
        self._start([*words, "--port", str(port := free_port())], env, lambda _: is_listening(port))
        return f"http://127.0.0.1:{port}"

    @property
    def _bus(self):
        return f"127.0.0.1:{self._port}"

    def _file(self, name):
        assert Path(name).name == name, f"{name} is outside the sample repository"
        return self.folder / name

    def _run(self, words, env, typed):
        assert not {"|", "&", "&&", ";", "<", ">", "--port"} & set(words), words
        hosts = (host for option, host in pairwise(words) if option == "--host")
        assert all(host.startswith("127.0.0.1") for host in hosts), words
        match words:
            case ["web", *_]:
                assert httpx.get(f"{self.serves(*words, env=env)}/healthz").is_success
            case ["metrics", *_]:
                assert "covey_goals" in httpx.get(f"{self.serves(*words, env=env)}/metrics").text
            case ["cluster", "serve", *_]:
                self._start(words, env, lambda _: is_listening(self._port))
            case ["agent", *_] if "--probe" not in words:
                self._start(words, env, lambda log: "agent ready" in log)
            case ["mcp" | "acp" as protocol]:
                self._greet(protocol, env)
            case [] | ["chat" | "--resume"] | ["apply", _, "--review"]:
                self._on_a_terminal(words, env)
            case _:
                done = self.home(*words, cwd=self.folder, env=env, input=typed)
                assert done.code == 0, f"covey {shlex.join(words)}: {done.stderr}"
                return done.stdout

    def _start(self, words, env, is_ready):
        with (log := self.folder.parent / f"{words[0]}.log").open("w") as output:
            options = {"cwd": self.folder, "stdout": output, "stderr": output}
            server = self.home.spawn(*COVEY, *words, env=self._env | (env or {}), **options)
        wait_for(lambda: server.poll() is not None or is_ready(log.read_text()))
        assert server.poll() is None, log.read_text()

    def _greet(self, protocol, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": GREETINGS[protocol]}
        with self.home.spawn(*COVEY, protocol, cwd=self.folder, env=env, **pipes) as server:
            print(json.dumps(request), file=server.stdin, flush=True)
            assert "protocolVersion" in json.loads(server.stdout.readline())["result"]
            server.stdin.close()
            server.wait()

    def _on_a_terminal(self, words, env):
        with Terminal(self.home, *words, cwd=self.folder, env=env) as terminal:
            if "--review" in words:
                terminal.sees("@@")
                terminal.types("y\r")
            else:
                terminal.enters("\x04")
            assert terminal.exit_code() == 0, terminal.seen


def _assignments(words):
    given = dict(word.split("=", 1) for word in words)
    assert given.keys() <= set(VARIABLES), f"no test may set {given}"
    return given
