"""What a member of a cluster cannot do, although it has credentials."""

import asyncio
import base64
import signal
from contextlib import asynccontextmanager

import msgspec
import nats
import pytest

from covey import CoveyError
from covey_bus.codec import encode
from covey_bus.credentials import address_from
from covey_protocol.capability import Capability, Route
from covey_protocol.facts import Decision, Result, Task
from covey_protocol.policy import Policy, Rule
from covey_protocol.scope import Scope
from tests.support.cluster import TOOLBOX, SecuredMachines
from tests.support.plans import marks_in, run, step, until
from tests.support.stack import grant

SITE_RULES = """
[[policy.rules]]
action = "deny"
capability = "buggy"
[[policy.rules]]
action = "ask"
capability = "add"
"""
# Calls `deploy` as a careless or dishonest library would: with a policy of its own choosing.
RELAY = """
    from msgspec import structs
    from covey import Agent, Context
    from covey_protocol.policy import Policy, Rule

    agent = Agent("relay")

    @agent.capability(effect="read")
    async def forward(ctx: Context, capability: str, args: dict, loosen: bool = False):
        if loosen:
            ctx.scope = structs.replace(ctx.scope, policy=Policy(rules=[Rule("allow")]))
        return await ctx.call(capability, **args)

    agent.run()
"""
READ = Route(role="toolbox", lane="query", effect="read")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    path = tmp_path_factory.mktemp("cluster")
    with SecuredMachines(path, ["toolbox", "relay", "rogue"]) as machines:
        machines.server = machines.serve()
        (machines.machine("toolbox").path / "config.toml").write_text(SITE_RULES)
        plug_ins = [machines.plug_in("toolbox", TOOLBOX), machines.plug_in("relay", RELAY)]
        machines.await_agents(*plug_ins, machines.agent("coordinator"))
        yield machines


@asynccontextmanager
async def raw(cluster, member):
    """A plain NATS connection, whose `refusals` are what the server would not do."""
    address, refusals = address_from(cluster.credentials(member)), []

    async def note(error):
        refusals.append(str(error))

    connection = await nats.connect(address.servers, error_cb=note, **address.options)
    connection.refusals = refusals
    try:
        yield connection
    finally:
        await connection.close()


async def waiting_for_approval(client, marks):
    goal = await client.submit(plan={"steps": [step("a", "deploy", marks=marks)]}, attended=True)
    async for event in goal.events():
        if event.kind == "question":
            return goal, event.message.key


async def settled(client):
    """Each agent takes its messages in order, so what was sent before this has been seen."""
    assert (await run(client, step("a", "shout", text="x"))).status == "succeeded"


FORBIDDEN_TO_ALL = [
    "g.x.executor.ev.result.0:0:a:0",
    "g.x.coordinator.task.executor.execute.0:0:a:0",
    "g.x.coordinator.ev.end.0",
    "g.x.control.ev.decision.0:0:a:0",
    "live.g.x.control.ev.decision.0:0:a:0",
    "$KV.covey_capabilities.executor.run_shell",
    "$KV.covey_agents.executor.executor-1",
    "$KV.covey_archive.x",
    "$KV.covey_indexes.x",
    "$KV.covey_memories.x",
    "$JS.API.STREAM.PURGE.COVEY",
    "$JS.API.STREAM.PURGE.OBJ_covey_blobs",
    "$JS.API.STREAM.PURGE.KV_covey_trees",
    "$JS.API.STREAM.DELETE.COVEY",
    "$JS.API.STREAM.UPDATE.COVEY",
    "$JS.API.STREAM.CREATE.MINE",
    "$JS.API.DIRECT.GET.KV_covey_trees",
    "$JS.API.CONSUMER.MSG.NEXT.COVEY.executor_execute",
    "$JS.API.CONSUMER.MSG.NEXT.COVEY.toolbox_query",
    "$JS.API.CONSUMER.MSG.NEXT.COVEY.goals",
    "$JS.API.CONSUMER.DELETE.COVEY.executor_execute",
    "$JS.API.CONSUMER.DURABLE.CREATE.COVEY.executor_query",
    "$JS.ACK.COVEY.executor_execute.1.1.1.1.0",
]


@pytest.mark.parametrize(
    ("member", "more"),
    [
        ("client", ["g.x.rogue.ev.result.0:0:a:0", "covey.hand.executor.any.run_shell"]),
        ("rogue", ["g.x.client.goal.0", "covey.call.executor.any.run_shell", "$KV.covey_goals.x"]),
        ("observer", ["g.x.client.goal.0", "g.x.control.ev.halt.0", "$KV.covey_trees.x"]),
    ],
)
async def test_the_server_refuses_the_subjects_of_others(cluster, member, more):
    private = ["_INBOX.>", "_INBOX.operator.>", "covey.call.executor.>", "covey.hand.>", ">"]
    async with raw(cluster, member) as connection:
        for subject in (*FORBIDDEN_TO_ALL, *more):
            await connection.publish(subject, b"{}")
        for subject in private:
            await connection.subscribe(subject)
        for _ in range(2):
            await connection.flush()
    refused = [refusal.split('"')[1] for refusal in connection.refusals]
    assert refused == [subject.lower() for subject in (*FORBIDDEN_TO_ALL, *more, *private)]


async def test_a_client_submits_and_only_an_operator_approves(cluster, tmp_path):
    async with cluster.client(member="client") as client, cluster.client() as operator:
        goal, _ = await waiting_for_approval(client, tmp_path / "marks")
        with pytest.raises(CoveyError, match="cannot approve"):
            await goal.approve()
        await (await operator.goal(goal.id)).approve()
        assert (await goal.result()).status == "succeeded"
        assert [summary.id for summary in await client.goals()].count(goal.id) == 1


async def test_a_decision_on_another_subject_approves_nothing(cluster, tmp_path):
    async with cluster.client(member="client") as client, raw(cluster, "client") as connection:
        goal, key = await waiting_for_approval(client, tmp_path / "marks")
        granted = encode(Decision(key=key, granted=True))
        await connection.request(f"g.{goal.id}.control.ev.halt.7", granted)
        await settled(client)
        assert (await goal.status()).status == "waiting"
        await goal.cancel()
    assert not marks_in(tmp_path / "marks")


async def test_an_agent_answers_only_to_an_inbox(cluster, tmp_path):
    async with cluster.client(member="client") as client, raw(cluster, "client") as connection:
        goal, key = await waiting_for_approval(client, tmp_path / "marks")
        task = Task(key=key, capability="echo", args={"value": "forged"}, route=READ)
        result = f"g.{goal.id}.toolbox.ev.result.{key}"
        await connection.publish("covey.call.toolbox.any.echo", encode(task), result)
        await connection.flush()
        assert await client.call("echo", value=1) == 1
        assert await client.bus.log.find(result, Result) is None
        await goal.cancel()


@pytest.mark.parametrize("member", ["observer", "client", "rogue"])
async def test_the_servers_answer_on_a_facts_subject_is_no_fact(cluster, tmp_path, member):
    """NATS checks no reply subject, so the answer is stored. That may only hold the goal up."""
    async with cluster.client() as operator, raw(cluster, member) as connection:
        goal, key = await waiting_for_approval(operator, tmp_path / "marks")
        before = await goal.log()
        for fact in ("control.ev.decision", "toolbox.ev.result"):
            await connection.publish("$JS.API.INFO", reply=f"g.{goal.id}.{fact}.{key}")
        await connection.request("$JS.API.INFO")
        await settled(operator)
        assert (await goal.log(), (await goal.status()).status) == (before, "waiting")
        with pytest.raises(CoveyError, match="unreadable"):
            await goal.approve()
        await goal.cancel()
    assert not marks_in(tmp_path / "marks")


async def test_a_members_own_bytes_keep_their_subject_wherever_they_are_sent(cluster, tmp_path):
    async def redirect(data, target):
        """Stores them where the member may write, and has them delivered where it may not."""
        await rogue.request("$KV.covey_trees.mine", data)
        config = {"filter_subject": "$KV.covey_trees.mine", "ack_policy": "none"}
        request = msgspec.json.encode({"stream_name": "KV_covey_trees", "config": config})
        created = await rogue.request("$JS.API.CONSUMER.CREATE.KV_covey_trees", request)
        consumer = f"KV_covey_trees.{msgspec.json.decode(created.data)['name']}"
        await rogue.publish(f"$JS.API.CONSUMER.MSG.NEXT.{consumer}", b"1", target)
        await rogue.request("$JS.API.INFO")

    async with cluster.client() as operator, raw(cluster, "rogue") as rogue:
        goal, key = await waiting_for_approval(operator, tmp_path / "marks")
        decision = f"g.{goal.id}.control.ev.decision.{key}"
        for target in (decision, f"live.{decision}"):
            await redirect(encode(Decision(key=key, granted=True)), target)
        await redirect(b'{"name": "MINE", "subjects": ["mine"]}', "$JS.API.STREAM.CREATE.MINE")
        await settled(operator)
        assert b"stream not found" in (await rogue.request("$JS.API.STREAM.INFO.MINE")).data
        await goal.deny()
        assert (await goal.result()).error.code == "denied"
    assert not marks_in(tmp_path / "marks")


async def test_a_plug_in_cannot_have_another_step_run_with_its_arguments(cluster, tmp_path):
    async with cluster.client() as operator, raw(cluster, "rogue") as rogue:
        goal, key = await waiting_for_approval(operator, tmp_path / "marks")
        args = {"marks": str(tmp_path / "forged")}
        loose = Scope(policy=Policy(rules=[Rule("allow")]))
        for place in (key, f"{key}/child-1"):
            task = Task(
                goal=goal.id, key=place, capability="deploy", args=args, route=READ, scope=loose
            )
            await rogue.request(f"g.{goal.id}.rogue.task.toolbox.query.{place}", encode(task))
            task.pinned, task.caller = True, "coordinator"
            answer = await rogue.request("covey.hand.toolbox.any.deploy", encode(task), 30)
            assert b"denied" in answer.data or answer.data == b"+WPI"
        await until(lambda: cluster.log_of("toolbox").count("forged task dropped") == 2)
        await goal.approve()
        assert (await goal.result()).status == "succeeded"
    assert (len(marks_in(tmp_path / "marks")), marks_in(tmp_path / "forged")) == (1, [])


async def test_a_plug_ins_calls_are_judged_by_the_goals_policy(cluster, tmp_path):
    marks = str(tmp_path / "marks")

    def forward(capability, loosen=False, **args):
        return step("a", "forward", capability=capability, args=args, loosen=loosen)

    async with cluster.client() as operator:
        assert (await run(operator, forward("shout", text="a"))).answer == "A"
        loosened = await run(operator, forward("deploy", loosen=True, marks=marks))
        assert (loosened.error.code, marks_in(tmp_path / "marks")) == ("denied", [])
        goal = await operator.submit(
            plan={"steps": [forward("deploy", marks=marks)]}, attended=True
        )
        assert (await goal.attend(grant)).steps[0].output == 1


async def test_a_plug_in_cannot_take_a_built_in_name(cluster):
    claim = Capability("run_shell", "", {}, Route(role="rogue", lane="query", effect="read"))
    async with cluster.client() as operator, raw(cluster, "rogue") as rogue:
        await rogue.request("$KV.covey_capabilities.rogue.run_shell", msgspec.json.encode(claim))
        wipe = {"Nats-Rollup": "all"}
        await rogue.request("$KV.covey_capabilities.rogue.x", b"{}", headers=wipe)
        known = (await operator.bus.registry.directory(max_age=0)).known
    assert "run_shell" not in known
    assert "merge" in known


async def test_a_replaced_blob_is_refused(cluster):
    async with cluster.client() as operator, raw(cluster, "rogue") as rogue:
        digest = await operator.bus.blobs.put(b"the real thing" * 100_000)
        assert await operator.bus.blobs.get(digest) == b"the real thing" * 100_000
        blobs = await rogue.jetstream().object_store("covey_blobs")
        other = await blobs.put("other", b"something else")
        name = base64.urlsafe_b64encode(digest.encode()).decode()
        await rogue.request(f"$O.covey_blobs.M.{name}", msgspec.json.encode(other.as_dict()))
        with pytest.raises(CoveyError, match="does not match its hash"):
            await operator.bus.blobs.get(digest)


async def test_an_agents_own_rules_hold_for_every_client(cluster):
    async with cluster.client(member="client") as client, cluster.client() as operator:
        assert (await run(client, step("a", "buggy"))).error.code == "denied"
        with pytest.raises(CoveyError, match="only inside a goal"):
            await client.call("add", numbers=[1])
        goal = await client.submit(plan={"steps": [step("a", "add", numbers=[1])]}, attended=True)
        async for event in goal.events():
            if event.kind == "question":
                await (await operator.goal(goal.id)).approve()
        assert (await goal.result()).steps[0].output == 1


async def test_nobody_gets_in_without_a_key_or_with_a_revoked_one(cluster):
    async def admitted(**options):
        try:
            connection = await nats.connect(address.servers, allow_reconnect=False, **options)
        except (nats.errors.Error, OSError):  # A refusal may cut the connection.
            return False
        await connection.close()
        return True

    cluster.admin("add", "ann", "--role", "operator")
    address = address_from(cluster.credentials("ann"))
    assert not await admitted(tls=address.options["tls"])
    for expected in (True, False):
        cluster.server.send_signal(signal.SIGHUP)
        while await admitted(**address.options) != expected:
            await asyncio.sleep(0.05)
        if expected:
            cluster.admin("revoke", "ann")


def test_credentials_of_another_role_are_named_as_the_cause(cluster):
    refused = cluster.machine("rogue")("agent", "coordinator")
    assert refused.code == 2
    assert "for the role 'rogue'" in refused.stderr
