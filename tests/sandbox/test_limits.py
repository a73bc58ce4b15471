"""How commands end, and that nothing of them is left."""

import asyncio
import os
import signal
import uuid

import psutil
import pytest

from covey import Client
from covey_agents.executor.checkouts.shelf import Shelf
from covey_protocol.errors import CoveyError
from tests.support.stack import wait_for


class Sleepers:
    """A command that leaves processes behind, in and out of its session."""

    def __init__(self):
        self.seconds = f"600.{uuid.uuid4().int % 10**9}"
        sleep = f"sleep {self.seconds}"
        self.script = f"echo so far; {sleep} & (setsid {sleep} &); (trap '' TERM HUP; {sleep} &)"

    def count(self):
        commands = (process.info["cmdline"] for process in psutil.process_iter(["cmdline"]))
        return sum(command == ["sleep", self.seconds] for command in commands)


async def test_g27_stdin_is_closed(sh, repo):
    assert await sh.ok(repo, "cat; read line || echo closed") == "closed\n"


async def test_g27_a_server_left_running_ends_with_the_command(sh, repo):
    sleepers = Sleepers()
    assert await sh.ok(repo, sleepers.script) == "so far\n"
    assert sleepers.count() == 0


async def test_g27_a_timeout_ends_every_process_and_keeps_the_output(sh, repo):
    sleepers = Sleepers()
    result = await sh(repo, f"{sleepers.script}; wait", timeout=3)
    assert (result["timed_out"], result["stdout"]) == (True, "so far\n")
    assert result["exit_code"] != 0
    assert sleepers.count() == 0


async def test_a_cancel_ends_every_process_and_keeps_the_output(sh, repo):
    sleepers = Sleepers()
    async with Client(repo) as covey:
        goal = await covey.submit(plan={"steps": [sh.step("a", f"{sleepers.script}; wait")]})
        await asyncio.to_thread(wait_for, lambda: sleepers.count() == 3)
        await goal.cancel()
        assert (await goal.result()).status == "cancelled"
        await asyncio.to_thread(wait_for, lambda: sleepers.count() == 0)

        async with asyncio.timeout(30):
            while "'stdout': 'so far" not in str(await goal.log()):
                await asyncio.sleep(0.05)


async def test_a_command_dies_with_its_executor_and_the_goal_goes_on(sh, repo):
    sleepers = Sleepers()
    # Only the first attempt waits. Its mark, being ignored, outlives it; its edit does not.
    wait = f"touch out/tried; echo junk >> app.txt; {sleepers.script}; wait"
    steps = [
        sh.step("a", "mkdir out; echo kept > out/file"),
        sh.step("b", f"if [ -e out/tried ]; then cat app.txt out/file; else {wait}; fi", ["a"]),
    ]
    async with Client(repo) as covey:
        goal = await covey.submit(plan={"steps": steps})
        shelf = Shelf(sh.home.path, goal.id).folder
        await asyncio.to_thread(wait_for, lambda: sleepers.count() == 3)
        await asyncio.to_thread(wait_for, lambda: any(shelf.glob("output-*")))
        os.kill(sh.home.agents("executor")[0]["pid"], signal.SIGKILL)
        await asyncio.to_thread(wait_for, lambda: sleepers.count() == 0)
        output = (await goal.result()).steps[1].output
    assert (output["stdout"], output["interrupted_attempt"]) == ("one\nkept\n", "so far\n")


async def test_long_output_keeps_its_start_and_end(sh, repo):
    result = await sh(repo, r"seq 500000; printf 'bad \xff byte' >&2")
    assert result["truncated"]
    assert result["stdout"].startswith("1\n2\n") and result["stdout"].endswith("\n500000\n")
    assert "bytes cut]" in result["stdout"] and len(result["stdout"]) < 17_000
    assert result["stderr"] == "bad \ufffd byte"


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("for n in 1 2; do dd if=/dev/zero bs=350M count=1 | sleep 60 & done; wait", "memory_mb"),
        ("for n in $(seq 80); do sleep 60 & done; wait", "processes"),
    ],
)
async def test_a_command_over_a_limit_is_stopped(sh, repo, command, setting):
    result = await sh(repo, command)
    assert result["exit_code"] != 0
    assert f"sandbox.{setting}" in result["stopped"]


async def test_a_file_has_a_size_limit(sh, repo):
    assert (await sh(repo, "truncate -s 101M $TMPDIR/big"))["exit_code"] != 0


async def test_exit_codes_are_the_shells(sh, repo):
    assert await sh(repo, "echo a; echo b >&2; exit 125") == {
        "exit_code": 125,
        "stdout": "a\n",
        "stderr": "b\n",
    }
    assert (await sh(repo, "kill -9 $$"))["exit_code"] == 137
    assert await sh(repo, "yes | head -1") == {"exit_code": 0, "stdout": "y\n", "stderr": ""}


async def test_in_a_plan_a_failure_fails_the_step(one_sh, repo):
    outcome = await one_sh.steps(repo, "echo first; echo 'the cause' >&2; exit 3", "true")
    error = outcome.steps[0].error
    assert (outcome.status, error.code) == ("failed", "command_failed")
    assert error.message.endswith("exited with 3: the cause")
    assert outcome.steps[0].output["stdout"] == "first\n"

    slow = one_sh.step("a", "sleep 60")
    slow["args"]["timeout"] = 0.2
    assert (await one_sh.plan(repo, [slow])).steps[0].error.code == "timeout"


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ({"command": " "}, "invalid_arguments"),
        ({"command": "a\0b"}, "invalid_arguments"),
        ({"command": "true", "timeout": -1}, "invalid_arguments"),
        ({"command": "#" * 200_000}, "too_large"),
    ],
)
async def test_bad_arguments_are_refused(one_sh, repo, args, code):
    with pytest.raises(CoveyError) as raised:
        await one_sh(repo, **args)
    assert raised.value.code == code
