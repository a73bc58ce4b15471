"""The private stack: how it starts, mends itself, changes and ends."""

import asyncio
import json
import os
import signal
import socket
import stat
import subprocess
from contextlib import suppress

import psutil
import pytest

from covey import Client
from covey_protocol.capability import BUILT_IN_ROLES
from tests.support.model_server import Hold, ModelServer
from tests.support.plans import step, until
from tests.support.processes import has_ended
from tests.support.stack import COVEY, wait_for


def pids(home):
    return {card["role"]: card["pid"] for card in home.agents() if not card["draining"]}


def processes(home):
    supervisor = psutil.Process(pids(home)["coordinator"]).parent()
    return [supervisor, *supervisor.children()]


def test_first_commands_at_once_start_one_private_stack(own_stack):
    first_shell = {"OPENAI_API_KEY": "sk-first-shell", "VIRTUAL_ENV": "/first/shell"}
    racers = [
        own_stack.spawn(*COVEY, "agents", "--json", stdout=subprocess.PIPE, env=first_shell)
        for _ in range(3)
    ]
    seen = [{(c["role"], c["pid"]) for c in json.loads(r.communicate()[0])} for r in racers]
    assert seen[0] == seen[1] == seen[2]
    assert sorted(role for role, _ in seen[0]) == sorted(BUILT_IN_ROLES)
    assert len({pid for _, pid in seen[0]}) == len(BUILT_IN_ROLES)

    everyone = processes(own_stack)
    assert not any(first_shell.keys() & process.environ().keys() for process in everyone)
    listening = [c.laddr for p in everyone for c in p.net_connections() if c.status == "LISTEN"]
    assert [address.ip for address in listening] == ["127.0.0.1"]
    with socket.create_connection(tuple(listening[0])) as stranger:
        assert b'"auth_required":true' in stranger.recv(4096)
    for secret in ("stack.json", "nats.conf"):
        assert stat.S_IMODE((own_stack.path / "local" / secret).stat().st_mode) == 0o600

    assert own_stack("down", "--json").json["was_running"]
    assert all(map(has_ended, everyone))
    assert not own_stack("down", "--json").json["was_running"]


def test_whatever_crashes_is_replaced(own_stack):
    before = pids(own_stack)
    os.kill(before["executor"], signal.SIGKILL)
    wait_for(lambda: pids(own_stack).get("executor") not in (None, before["executor"]))

    before = pids(own_stack)
    (own_stack.path / "local" / "stack.json").unlink()
    assert pids(own_stack) == before

    old = processes(own_stack)
    old[0].kill()
    wait_for(lambda: has_ended(old[0]))
    assert set(pids(own_stack)) == set(BUILT_IN_ROLES)
    everyone = processes(own_stack)
    own_stack("down")
    wait_for(lambda: all(map(has_ended, old + everyone)))


def test_it_exits_when_idle_and_remembers_its_goals(own_stack, make_repo):
    (own_stack.path / "config.toml").write_text("[bus]\nidle_seconds = 2\n")
    repo = make_repo({"a.txt": "one\n"})
    plan = "steps: [{id: a, capability: write_file, args: {path: b.txt, content: two}}]"
    goal = own_stack("run", "--plan", "-", "--json", cwd=repo, input=plan).json
    everyone = processes(own_stack)
    wait_for(lambda: all(map(has_ended, everyone)))
    assert own_stack("show", goal["id"], "--json").json["patch"] == goal["patch"] != ""


def test_a_changed_config_takes_effect_without_harming_a_running_goal(own_stack, make_repo):
    with ModelServer([hold := Hold("Finished by the old agent.")]) as model:
        repo = make_repo({"a.py": "x = 1\n"})
        goal = own_stack("ask", "what is x?", "--detach", "--json", cwd=repo, env=model.env).json
        hold.wait()
        before = pids(own_stack)
        (own_stack.path / "config.toml").write_text("[sandbox]\ntimeout = 5\n")
        assert not set(pids(own_stack).values()) & set(before.values())
        hold.release()
        assert (
            own_stack("wait", goal["id"], "--json").json["answer"] == "Finished by the old agent."
        )
        assert len(model.requests) == 1
    wait_for(lambda: len(own_stack.agents()) == len(BUILT_IN_ROLES))


async def test_workers_are_added_while_a_queue_lasts_and_retired_after(own_stack, make_repo):
    (own_stack.path / "config.toml").write_text("[bus]\nidle_seconds = 2\n")
    steps = [step(f"s{n}", "run_shell", command="sleep 600") for n in range(200)]

    async def executors(wanted):
        while not wanted(found := {c.pid for c in await client.agents() if c.role == "executor"}):
            await asyncio.sleep(0.1)
        return found

    async with Client(make_repo({"a": "a"})) as client:
        goal = await client.submit(plan={"steps": steps})
        many = await executors(lambda found: len(found) > 1)
        await goal.cancel()
        assert (await goal.result()).status == "cancelled"
        retired = many - await executors(lambda found: len(found) == 1)
        await until(lambda: not any(map(psutil.pid_exists, retired)))
        assert (await client.call("run_shell", command="echo on"))["stdout"] == "on\n"


@pytest.mark.parametrize("cause", ["a file in the way", "a broken config"])
def test_a_stack_that_cannot_start_says_why(own_stack, cause):
    if cause == "a broken config":
        (culprit := own_stack.path / "config.toml").write_text("[bus\n")
    else:
        (culprit := own_stack.path / "local").write_text("")
    done = own_stack("up")
    assert done.code and len(done.stderr.splitlines()) == 1 and str(own_stack.path) in done.stderr
    culprit.unlink()


def test_an_agent_that_has_grown_is_replaced_once_the_stack_is_at_rest(own_stack, make_repo):
    before = pids(own_stack)
    lines = "".join(f"def f{n}(x):\n    return f{n + 1}(x) + shared(x)\n" for n in range(4000))
    files = {f"m{n}.py": f"from base import shared\nN = {n}\n{lines}" for n in range(12)}
    repo = make_repo(files | {"base.py": "def shared(x):\n    return x\n"})
    assert own_stack("run", "rename shared to common", cwd=repo).code == 0

    def held():
        total = 0
        for process in processes(own_stack):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    assert held() > 600 << 20
    wait_for(lambda: held() < 600 << 20)
    assert pids(own_stack).keys() == before.keys() and pids(own_stack) != before
