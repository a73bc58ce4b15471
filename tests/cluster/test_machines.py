"""Whole goals on agents that share nothing but the bus."""

import asyncio
import time

import pytest

from covey import CoveyError
from covey_bus.collector import collect
from covey_protocol.capability import BUILT_IN_ROLES
from tests.support.cluster import Machines, SecuredMachines
from tests.support.model_server import ModelServer, call
from tests.support.plans import run, step, until
from tests.support.stack import grant
from tests.support.trees import refused

FILES = {
    "shop/prices.py": 'def total_price(xs):\n    """Adds up a basket."""\n    return sum(xs)\n',
    "shop/till.py": "from shop.prices import total_price\n\nprint(total_price([1, 2]))\n",
}
EXECUTORS_RULES = 'policy.rules = [{action = "deny", path = "vault/*"}]'


@pytest.fixture(scope="module")
def model():
    edit = call("edit_file", path="shop/till.py", old="[1, 2]", new="[3, 4]")

    def reply(request):
        if "edit_file" not in request.tools:
            return "It is summed in shop/prices.py:3."
        return "Changed the basket." if request.turn else edit

    with ModelServer(reply) as server:
        yield server


@pytest.fixture(scope="module", params=[Machines, SecuredMachines])
def machines(request, tmp_path_factory, model):
    with request.param(tmp_path_factory.mktemp("machines")) as machines:
        machines.serve()
        (machines.machine("coordinator").path / "config.toml").write_text("bus.archive_after = 0")
        (machines.machine("executor").path / "config.toml").write_text(EXECUTORS_RULES)
        # The coordinator, which creates the streams, comes last. Only one machine has the model.
        machines.await_agents(
            *(
                machines.agent(role, env=model.env if role == "reasoning" else None)
                for role in reversed(BUILT_IN_ROLES)
            )
        )
        yield machines
        assert "Violation" not in machines.log_of("server")


def test_a_search(machines, make_repo):
    hits = machines.machine("operator")("search", "add up a basket", "--json", cwd=make_repo(FILES))
    assert "shop/prices.py" in hits.stdout


def test_a_question(machines, make_repo):
    asked = machines.machine("client")(
        "ask", "how is a basket added up?", "--json", cwd=make_repo(FILES)
    ).json
    assert asked["answer"] == "It is summed in shop/prices.py:3.", asked["error"]
    assert [cited["path"] for cited in asked["citations"]] == ["shop/prices.py"]
    assert machines.machine("observer")("show", asked["id"], "--json").json["answer"]


def test_a_rename_with_a_check(machines, make_repo):
    covey, repo = machines.machine("operator"), make_repo(FILES)
    goal = "rename total_price to basket_price"
    outcome = covey("run", goal, "--check", "grep -q basket_price shop/till.py", "--json", cwd=repo)
    assert (outcome.json["status"], outcome.json["verified"]) == ("succeeded", True)
    # From a machine that has never seen the goal's trees.
    assert machines.machine("client")("apply", outcome.json["id"], "--repo", repo).code == 0
    assert "print(basket_price(" in (repo / "shop/till.py").read_text()


def test_a_client_without_a_model_uses_the_clusters(machines, make_repo):
    done = machines.machine("client")(
        "run", "Sell more", "--no-plan", "--json", cwd=make_repo(FILES)
    )
    assert done.json["status"] == "succeeded", done.json["error"]
    assert "+print(total_price([3, 4]))" in done.json["patch"]


async def test_only_what_no_goal_needs_is_collected(machines, make_repo):
    repo, big = make_repo(FILES | {"version": "0"}), "spilt\n" * 100_000
    (attached := repo.parent / "attached.txt").write_text("a note")

    async def snapshot(version):
        (repo / "version").write_text(version)
        await client.refresh()
        assert await client.call("search", query="basket")
        return client.tree

    async with machines.client(repo) as client, machines.bus("coordinator") as bus:
        trees = bus.bucket("trees")
        # The goal's snapshot is shipped as its difference from this one.
        earlier = await snapshot("1")
        (repo / "version").write_text("2")
        write = step("a", "write_file", path="big.txt", content=big)
        archived = await run(client, write, attach=[attached])
        while not await bus.log.is_archived(archived.id, 0):
            await asyncio.sleep(0.1)
        (repo / "version").write_text("3")
        live = await client.submit(plan={"steps": [write]}, mode="interactive")
        unused, stray = await snapshot("4"), await bus.blobs.put(repo.name.encode() * 100_000)
        before = time.time()
        young = await snapshot("5"), await bus.blobs.put(b"young")
        # Nothing but a young tree, which was made from it, needs the unused one.
        for _ in range(3):
            await collect(bus, before)
        assert await trees.get(unused) and await bus.blobs.get(young[1])
        with refused("not_found"):
            await bus.blobs.get(stray)

        for _ in range(4):
            await collect(bus, time.time())
        assert [bool(await trees.get(t)) for t in (earlier, unused, young[0])] == [
            True,
            False,
            False,
        ]
        assert await bus.bucket("indexes").items() == {}
        (attachment,) = (await (await client.goal(archived.id)).state()).goal.scope.attachments
        assert await bus.blobs.get(attachment.digest) == b"a note"
        # What was collected is shipped again when it is next wanted.
        assert await snapshot("4") == unused and await trees.get(unused)
        assert (await live.attend(grant)).patch == archived.patch

    newcomer = machines.machine("newcomer", "operator")
    for goal in (archived.id, live.id):
        assert newcomer("diff", goal).stdout.count("+spilt") == 100_000


async def test_what_is_reused_in_old_age_outlives_a_collection(machines, make_repo, monkeypatch):
    async with machines.client(make_repo({"old": "age"})) as client:
        await client.refresh()
        digest, before = await client.bus.blobs.put(b"old"), time.time()
        for module in ("blobs", "bucket"):
            monkeypatch.setattr(f"covey_bus.{module}.REUSE_SECONDS", 0)
        await client.refresh()
        await client.bus.blobs.put(b"old")
        async with machines.bus("coordinator") as bus:
            for _ in range(2):
                await collect(bus, before)
        assert await client.bus.blobs.get(digest) == b"old"
        assert "age" in await client.call("read_file", path="old")


async def test_an_executors_own_path_rule_holds_for_what_a_call_reaches(machines, make_repo):
    repo = make_repo({"vault/key": "kept"})
    (repo / "link").symlink_to("vault/key")
    async with machines.client(repo) as client:
        assert (await run(client, step("a", "read_file", path="link"))).error.code == "denied"
        changed = await run(client, step("a", "run_shell", command="echo changed > vault/key"))
        assert (changed.status, changed.patch) == ("failed", "")


def test_a_probe_finds_the_agent(machines):
    assert machines.machine("executor")("agent", "executor", "--probe").code == 0


async def test_calls_go_to_the_executor_that_has_the_tree(machines, make_repo):
    machines.await_agents(machines.agent("executor", name="executor-2"))
    read = step("a", "read_file", path="shop/till.py")
    async with machines.client(make_repo(FILES)) as client:
        first = (await run(client, read)).steps[0].agent

        def holders():
            cards = machines.machine("operator").agents("executor")
            return [card for card in cards if client.tree in card["holds"]]

        await until(holders)
        # The coordinator reads the cards while a goal runs, once a second.
        await run(client, step("a", "run_shell", options={"agent": first}, command="sleep 2.2"))
        assert {(await run(client, read)).steps[0].agent for _ in range(8)} == {first}
        holder = next(card for card in await client.agents() if card.id == first)
        machines.end(holder.pid)
        assert (await run(client, read)).steps[0].agent not in (first, None)


async def test_waiting_ends_when_no_coordinator_is_alive_and_the_goal_is_kept(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("covey_bus.goal.AGENT_WAIT_SECONDS", 0)
    with Machines(tmp_path) as machines:
        machines.serve()
        await asyncio.to_thread(machines.await_agents, first := machines.agent("coordinator"))
        first.terminate()
        first.wait()
        async with machines.client() as covey:
            step = {"id": "a", "capability": "merge", "args": {"changes": []}}
            goal = await covey.submit(plan={"steps": [step]})
            with pytest.raises(CoveyError, match="no coordinator is alive"):
                await goal.result()
            await asyncio.to_thread(machines.await_agents, machines.agent("coordinator"))
            assert (await goal.result()).steps[0].agent.startswith("coordinator")
