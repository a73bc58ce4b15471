"""The published contract: the schema, the page's examples, and an agent in another language."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import fastjsonschema
import msgspec
import pytest

from covey import CoveyError
from covey_protocol.schema import schema
from tests.support.cluster import SecuredMachines
from tests.support.plans import ROOT, run, step

SCHEMA = json.loads(Path(ROOT, "protocol", "schema.json").read_text())


def validator(name=None):
    root = {"$ref": f"#/$defs/{name}"} if name else {"anyOf": SCHEMA["anyOf"]}
    return fastjsonschema.compile(root | {"$defs": SCHEMA["$defs"]}, use_default=False)


def test_the_committed_schema_is_current():
    hint = "run: python -m covey_protocol.schema > protocol/schema.json"
    assert msgspec.json.decode(msgspec.json.encode(schema())) == SCHEMA, hint


def test_the_pages_examples_match_the_schema():
    page = Path(ROOT, "docs", "protocol.md").read_text()
    examples = map(json.loads, re.findall(r"```json\n(.*?)```", page, re.DOTALL))
    capability, card, task, _consumer, result = examples
    named = {"Capability": capability, "AgentCard": card, "Task": task, "Result": result}
    for name, example in named.items():
        assert validator(name)(example) == example
    with pytest.raises(fastjsonschema.JsonSchemaValueException):
        validator()(result | {"key": 1})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("needs node and npm")
    if int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < 20:
        pytest.skip("needs node 20 or later")
    path = tmp_path_factory.mktemp("javascript")
    ignored = shutil.ignore_patterns("node_modules")
    example = shutil.copytree(
        Path(ROOT, "examples", "javascript"), path / "example", ignore=ignored
    )
    options = ["--ignore-scripts", "--no-audit", "--prefer-offline", "--fetch-retries=0"]
    command = ["npm", "install", "--fetch-timeout=20000", *options]
    if subprocess.run(command, cwd=example, capture_output=True).returncode:
        pytest.skip("npm could not install the NATS client")
    with SecuredMachines(path, ["words"]) as machines:
        machines.serve()
        machines.words = lambda: machines.start("words", "node", "words.js", cwd=example)
        machines.await_agents(machines.words(), machines.agent("coordinator"))
        yield machines


async def test_a_javascript_agent_serves_calls_and_steps(cluster):
    async with cluster.client() as client:
        assert await client.call("count_words", text="one two three") == 3
        with pytest.raises(CoveyError, match="must be a string"):
            await client.call("count_words", text=1)
        (card,) = [card for card in await client.agents() if card.role == "words"]
        goal = await client.submit(
            plan={
                "steps": [
                    step("large", "count_words", text="word " * 300_000),
                    step("pinned", "count_words", options={"agent": card.id}, text="a ${large}"),
                ]
            }
        )
        assert [each.output for each in (await goal.result()).steps] == [300_000, 2]
        is_message = validator()
        for entry in await goal.log():
            is_message(msgspec.json.decode(msgspec.json.encode(entry.fact)))


async def test_it_reports_progress_and_can_be_stopped(cluster):
    slow = {"text": "a", "pause": 600}
    async with cluster.client() as client:
        late = await run(client, step("a", "count_words", options={"timeout": 0.05}, **slow))
        assert late.error.code == "timeout"
        steps = [
            step("a", "count_words", text="a", pause=0.5),
            step("b", "count_words", "a", **slow),
        ]
        goal = await client.submit(plan={"steps": steps})
        async for event in goal.events():
            if (event.kind, event.step) == ("progress", "b"):
                await goal.cancel()
        stopped = (await goal.state()).results["0:0:b:0"]
        assert (stopped.error.code, stopped.agent.partition("-")[0]) == ("cancelled", "words")


async def test_it_finishes_its_call_before_it_leaves(cluster):
    cluster.await_agents(leaving := cluster.words())
    async with cluster.client() as client:
        (card,) = [card for card in await client.agents() if card.pid == leaving.pid]
        steps = [
            step("a", "count_words", text="a", pause=0.5),
            step("b", "count_words", "a", options={"agent": card.id}, text="a b", pause=1),
        ]
        goal = await client.submit(plan={"steps": steps})
        async for event in goal.events():
            if (event.kind, event.step) == ("progress", "b"):
                leaving.terminate()
        last = (await goal.result()).steps[1]
        assert (last.output, last.agent, leaving.wait()) == (2, card.id, 0)
        assert card.id not in [other.id for other in await client.agents()]
