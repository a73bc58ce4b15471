"""Any process may die at any moment."""

import asyncio
import os
import signal

import psutil
import pytest

from covey import Client
from covey_bus.layout import FREES_CONSUMERS_SINCE, LOG, bucket_stream
from covey_bus.stream import Stream
from covey_bus.volumes import RECENT_ENTRIES, VOLUME_ENTRIES
from covey_protocol.facts import End
from tests.support.plans import marks_in, run, start_toolbox, step, until
from tests.support.stack import Home


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("crashes") / "home")
    (home.path / "config.toml").write_text("[bus]\narchive_after = 1\n")
    yield home
    home.close()


@pytest.fixture
async def covey(home, monkeypatch):
    monkeypatch.setenv("COVEY_HOME", str(home.path))
    async with Client() as client:
        yield client
    home.end_processes()


def server_of(home):
    supervisor = psutil.Process(home.agents("coordinator")[0]["pid"]).parent()
    return next(child for child in supervisor.children() if child.name() == "nats-server")


async def at_the_gate(covey, folder):
    """A goal whose first step has done costly things, and now waits for the file `go`."""
    first = step(
        "a", "resumable", marks=folder / "costs", gate_marks=folder / "m", until=folder / "go"
    )
    goal = await covey.submit(plan={"steps": [first, step("b", "echo", value="${a}")]})
    await until(lambda: marks_in(folder / "m"))
    return goal


async def finishes_without_paying_twice(goal, folder):
    (folder / "go").touch()
    outcome = await goal.result()
    assert (outcome.status, outcome.steps[1].output) == ("succeeded", [1, 2, 1])
    assert len(marks_in(folder / "costs")) == 2


async def test_another_worker_replays_a_dead_workers_step(home, covey, tmp_path):
    workers = {start_toolbox(home).pid for _ in range(2)}
    goal = await at_the_gate(covey, tmp_path)
    os.kill(marks_in(tmp_path / "m")[0], signal.SIGKILL)
    await finishes_without_paying_twice(goal, tmp_path)
    assert set(marks_in(tmp_path / "m")) == workers


async def test_a_frozen_worker_that_thaws_changes_nothing(home, covey, tmp_path):
    start_toolbox(home), start_toolbox(home)
    goal = await at_the_gate(covey, tmp_path)
    os.kill(frozen := marks_in(tmp_path / "m")[0], signal.SIGSTOP)
    await until(lambda: len(marks_in(tmp_path / "m")) == 2)
    os.kill(frozen, signal.SIGCONT)
    await finishes_without_paying_twice(goal, tmp_path)


async def test_a_goal_outlives_its_coordinator_and_the_server(home, covey, tmp_path):
    start_toolbox(home)
    goal = await at_the_gate(covey, tmp_path)
    server = server_of(home)
    os.kill(home.agents("coordinator")[0]["pid"], signal.SIGKILL)
    server.kill()
    await finishes_without_paying_twice(goal, tmp_path)


async def test_an_approval_outlives_a_restart_of_everything(home, covey, tmp_path):
    start_toolbox(home)
    plan = {"steps": [step("a", "relay", capability="careful", args={})]}
    goal = await covey.submit(plan=plan, attended=True)
    await until(lambda: home("show", goal.id, "--json").json["status"] == "waiting")
    home.close()
    start_toolbox(home)
    assert home("approve", goal.id).code == 0
    assert home("wait", goal.id, "--json").json["answer"] == "approved"


async def test_sigterm_lets_a_step_finish(home, covey, tmp_path):
    worker = start_toolbox(home)
    goal = await covey.submit(
        plan={"steps": [step("a", "gate", marks=tmp_path / "m", until=tmp_path / "go")]}
    )
    await until(lambda: marks_in(tmp_path / "m"))
    worker.terminate()
    await until(lambda: home.agents("toolbox")[0]["draining"])
    (tmp_path / "go").touch()
    assert (await goal.result()).steps[0].output == worker.pid
    assert await asyncio.to_thread(worker.wait) == 0
    assert home.agents("toolbox") == []


async def test_a_standalone_call_moves_to_another_agent(home, covey, tmp_path):
    workers = {start_toolbox(home).pid for _ in range(2)}
    call = asyncio.create_task(
        covey.call("gate", marks=str(tmp_path / "m"), until=str(tmp_path / "go"))
    )
    (first,) = await until(lambda: marks_in(tmp_path / "m"))
    os.kill(first, signal.SIGKILL)
    (tmp_path / "go").touch()
    assert {first, await call} == workers


async def test_what_must_not_be_repeated_is_not(home, covey, tmp_path):
    start_toolbox(home), start_toolbox(home)
    goal = await covey.submit(
        plan={"steps": [step("a", "charge", marks=tmp_path / "m", until="no")]}
    )
    (first,) = await until(lambda: marks_in(tmp_path / "m"))
    os.kill(first, signal.SIGKILL)
    assert (await goal.result()).error.code == "agent_lost"
    assert marks_in(tmp_path / "m") == [first]


async def test_a_step_that_keeps_killing_its_worker_is_a_dead_letter(home, covey, tmp_path):
    for _ in range(6):
        start_toolbox(home)
    outcome = await run(covey, step("a", "poison", marks=tmp_path / "m"))
    assert (outcome.error.code, len(marks_in(tmp_path / "m"))) == ("dead_letter", 5)
    await until(lambda: [g["id"] for g in home("goals", "--dead", "--json").json] == [outcome.id])


async def test_a_step_with_no_agent_waits_visibly_and_then_names_the_capability(home, covey):
    start_toolbox(home)
    home.end_processes()
    goal = await covey.submit(plan={"steps": [step("a", "shout", text="x")]})
    async for event in goal.events():
        if event.kind == "progress":
            assert "waiting for an agent that offers 'shout'" in event.text
            assert (await goal.status()).steps[0].status == "waiting"
            break
    outcome = await goal.result()
    assert outcome.error.code == "no_agent" and "'shout'" in outcome.error.message


async def test_an_archived_goal_can_be_read_and_retried(home, covey, tmp_path):
    start_toolbox(home)
    failed = await run(
        covey, step("a", "big", size=400_000), step("b", "flaky", marks=tmp_path / "m", failures=1)
    )
    for run_number, status in enumerate(["failed", "succeeded"]):
        while not await covey.bus.log.is_archived(failed.id, run_number):
            await asyncio.sleep(0.1)
        goal = await covey.goal(failed.id)
        outcome = await goal.result()
        assert (outcome.status, len(outcome.steps[0].output)) == (status, 400_000)
        assert [event.kind async for event in goal.events()][-1] == "end"
        if status == "failed":
            await covey.retry(failed.id)
    while await covey.bus.log.read_from(failed.id, 1):
        await asyncio.sleep(0.1)


async def test_a_goal_that_runs_long_does_not_keep_later_ones_out_of_the_archive(
    home, covey, tmp_path
):
    start_toolbox(home)
    slow = await at_the_gate(covey, tmp_path)
    quick = await run(covey, step("a", "shout", text="x"))
    while await covey.bus.log.read_from(quick.id, 1):
        await asyncio.sleep(0.2)
    assert (await (await covey.goal(quick.id)).status()).answer == "X"
    await finishes_without_paying_twice(slow, tmp_path)


async def test_the_server_forgets_archived_subjects_although_the_stream_is_never_empty(
    home, covey, tmp_path
):
    start_toolbox(home)
    # Enough to fill several of the server's files.
    large = await run(covey, *(step(f"s{n}", "big", size=20_000) for n in range(1000)))
    slow = await at_the_gate(covey, tmp_path)
    while await covey.bus.log.read_from(large.id, 1):
        await asyncio.sleep(0.2)
    assert (await covey.bus.connection.api(f"STREAM.INFO.{LOG}"))["state"]["num_subjects"] < 200
    await finishes_without_paying_twice(slow, tmp_path)


async def test_everyday_work_makes_no_consumer_that_the_server_would_keep(home, covey):
    connection, created = covey.bus.connection, []
    if connection.server_version >= FREES_CONSUMERS_SINCE:
        pytest.skip("this server frees them")
    start_toolbox(home)

    async def note(message):
        created.append(message.subject)

    async with connection.subscribed("$JS.EVENT.ADVISORY.CONSUMER.CREATED.>", note):
        for _ in range(30):
            goal = await covey.submit(plan={"steps": [step("a", "shout", text="x")]})
            assert [event.kind async for event in goal.events()][-1] == "end"
            assert await covey.agents() and await covey.goals()
    # An agent that starts meanwhile makes a few.
    assert len(created) < 10


async def test_old_goals_leave_the_servers_memory_and_still_open(home, covey, tmp_path):
    start_toolbox(home)
    old = await run(covey, step("a", "flaky", marks=tmp_path / "m", failures=1))
    before, crowd = len(await covey.goals()), RECENT_ENTRIES + VOLUME_ENTRIES
    await asyncio.gather(*(run(covey, step("a", "echo", value=n)) for n in range(crowd)))
    for bucket in covey.bus.growing_buckets:
        while not await bucket.volumes() or await bucket.recent(old.id):
            await asyncio.sleep(0.2)
    server_of(home).kill()

    for name in ("goals", "archive"):
        # A crash can bring purged entries back, to be bound again.
        while (await Stream(covey.bus.connection, bucket_stream(name)).extent()).messages >= crowd:
            await asyncio.sleep(0.2)
    assert len(await covey.goals()) == before + crowd
    assert await (await covey.goal(old.id[:9])).result() == old
    assert [summary.status async for summary in covey.watch(old.id)] == ["failed"]
    assert (await (await covey.retry(old.id)).result()).status == "succeeded"
    assert [summary.status async for summary in covey.watch(old.id)][-1] == "succeeded"
    while not await covey.bus.log.is_archived(old.id, 1):
        await asyncio.sleep(0.2)
    ends = [e.fact for e in await (await covey.goal(old.id)).log() if isinstance(e.fact, End)]
    assert [end.outcome.status for end in ends] == ["failed", "succeeded"]
