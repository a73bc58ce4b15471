"""Hosts that forbid user namespaces, have an older Landlock, or have no sandbox at all."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from covey import Client
from covey_agents.config.sandbox import SandboxSettings
from covey_agents.config.settings import Settings
from covey_agents.executor.sandbox import process
from covey_agents.executor.sandbox.box import Box, Mount
from covey_agents.executor.sandbox.probe import probe
from covey_agents.executor.sandbox.view import system_view
from covey_protocol.errors import CoveyError
from covey_protocol.facts import Decision
from tests.support.stack import write_files

REFUSAL = "bwrap: setting up uid map: Permission denied"


@pytest.fixture
def forbidden_namespaces(tmp_path, monkeypatch):
    """A bubblewrap that fails as it does on stock Ubuntu 24.04."""
    script = f'[ "$1" = --version ] && exec echo bubblewrap 0.9.0\necho "{REFUSAL}" >&2; exit 1'
    write_files(tmp_path, {"bin/bwrap": f"#!/bin/sh\n{script}\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


def settings(tmp_path, backend):
    return Settings(str(tmp_path / "home"), sandbox=SandboxSettings(backend=backend))


@pytest.fixture
async def landlock(tmp_path):
    if (found := await probe(settings(tmp_path, "landlock"))).name == "none":
        pytest.skip(found.detail)
    return found


async def test_g28_landlock_takes_over_and_the_fix_is_named(
    landlock, forbidden_namespaces, tmp_path
):
    found = await probe(settings(tmp_path, "auto"))
    assert found.name == "landlock"
    assert REFUSAL in found.detail and "user" in found.fix


async def test_g28_with_no_sandbox_each_command_needs_approval(
    forbidden_namespaces, own_stack, make_repo, tmp_path, monkeypatch
):
    (own_stack.path / "config.toml").write_text('[sandbox]\nbackend = "bubblewrap"\n')
    repo, asked = make_repo({"src/a.py": ""}), []
    command = f"echo ran >> {tmp_path}/proof; echo new > src/a.py"

    async def agree(question):
        asked.append(question.reason)
        return Decision(key=question.key, granted=True)

    async with Client(repo) as covey:
        with pytest.raises(CoveyError, match=f"no sandbox works here.*{REFUSAL}.*to fix") as raised:
            await covey.call("run_shell", command=command)
    assert raised.value.code == "denied" and not (tmp_path / "proof").exists()

    editable = {"env/pyvenv.cfg": "", "env/lib/python3.11/site-packages/a.pth": f"{repo}/src"}
    write_files(tmp_path, editable)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path}/env/bin")
    async with Client(repo, approver=agree) as covey:
        first = await covey.invoke("run_shell", {"command": command})
        second = await covey.invoke("run_shell", {"command": command}, tree=first.tree)
    assert len(asked) == 2 and (tmp_path / "proof").read_text() == "ran\nran\n"
    assert (repo / "src/a.py").read_text() == ""
    assert second.output["faithful"] is False


async def test_other_systems_have_no_sandbox(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    found = await probe(settings(tmp_path, "auto"))
    assert (found.name, found.detail) == ("none", "there is no sandbox for darwin")


async def test_before_landlock_could_scope_signals_the_broker_does(landlock, tmp_path):
    box = Box(tmp_path, {}, [*system_view(), Mount("write", tmp_path)])
    state = process.Run.fresh(limits := SandboxSettings())
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as bystander:
        command = f"""kill {bystander.pid} || kill -- -{bystander.pid} || kill $PPID || echo refused
            set -m; sleep 60 & kill -- -$!; wait $!; echo $?; sleep 60 & kill $!; wait $!"""
        await process.run(replace(landlock, abi=4), box, command, limits, 30, state)
        assert bystander.poll() is None
        bystander.kill()
    assert (str(state.stdout), state.exit_code) == ("refused\n143\n", 143)
