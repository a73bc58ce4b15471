"""Every example in the manual runs: Python, TOML, YAML and JSON."""

import json
import re
import shlex
import subprocess
import sys
import tomllib

import httpx
import msgspec
import pytest
import tomlkit

from covey import Client
from covey_agents.config.load import load_settings
from covey_agents.models.profile import resolve
from covey_bus.credentials import read_credentials
from covey_protocol.capability import AgentCard, Capability
from covey_protocol.facts import AnyMessage
from tests.docs.manual import BLOCKS, ROOT, example, localised
from tests.support.model_server import ModelServer
from tests.support.stack import wait_for, write_files

# Each example that is neither a command nor settings, by a piece of its text.
CLIENT, AGENT, AGENT_TEST = "async with Client(", 'Agent("linter")', "def test_shout"
CONDITIONS, HTTP, PLAN, RECIPE = "provides=", "import os, sys, httpx", "id: fix", "methods:"
OUTCOME, EDITOR, CREDENTIALS = '"citations"', "agent_servers", '"creds_file"'
FIXTURE = "hidden:"  # test_commands.py evaluates it.
MESSAGES = {
    '"parameters"': Capability,
    '"pid"': AgentCard,
    '"type": "task"': AnyMessage,
    '"type": "result"': AnyMessage,
}
CONSUMER = '"durable_name"'
KNOWN = (CLIENT, AGENT, AGENT_TEST, CONDITIONS, HTTP, PLAN, RECIPE, OUTCOME, EDITOR, CREDENTIALS)
SETTINGS = [block for block in BLOCKS if block.language == "toml"]


def test_no_example_is_left_out():
    known = set(map(example, (*KNOWN, FIXTURE, CONSUMER, *MESSAGES)))
    others = [block for block in BLOCKS if block.language not in ("", "sh", "toml", "mermaid")]
    assert [block for block in others if block.text not in known] == []


def python(reader, *arguments, env=None):
    options = {"cwd": reader.folder, "stdout": subprocess.PIPE, "text": True}
    process = reader.home.spawn(sys.executable, *arguments, env=env, **options)
    printed, _ = process.communicate()
    assert process.returncode == 0, printed
    return printed


def test_the_client(reader):
    printed = python(reader, "-c", example(CLIENT))
    assert "['retry.py'" in printed and "succeeded" in printed


def test_the_agent_with_conditions(reader):
    build = '@agent.capability(effect="read", provides=["built"])\ndef build(): ...\n'
    more = f"{build}{example(CONDITIONS)}\nagent.run()"
    reader.home.plug_in(example(AGENT).replace("agent.run()", more))
    assert reader.types("""covey call shout --args '{"text": "hi"}'""") == "HI\n"
    steps = json.loads(reader.types('covey plan "achieve published" --json'))["steps"]
    assert [step["capability"] for step in steps] == ["build", "publish"]


def test_the_agents_test(reader, tmp_path):
    files = {
        "conftest.py": 'pytest_plugins = ["covey.testing"]',
        "test_linter.py": example(AGENT).replace("agent.run()", example(AGENT_TEST)),
    }
    write_files(reader.folder, files)
    arguments = ["-m", "pytest", "test_linter.py", f"--basetemp={tmp_path / 'inner'}"]
    assert "1 passed" in python(reader, *arguments)


def test_the_http_api(reader):
    env = {"COVEY_WEB_TOKEN": "a-token-of-the-manual"}
    env["COVEY_WEB_URL"] = url = reader.serves("web", env=env)
    check = "grep -q 'a + b' app.py"
    patch = python(reader, "-c", example(HTTP), "make add() add", check, env=env)
    assert "+    return a + b" in patch

    token = {"Authorization": f"Bearer {env['COVEY_WEB_TOKEN']}"}
    paths = httpx.get(f"{url}/openapi.json", headers=token).json()["paths"]
    served = {(verb, re.sub(r"{\w+}", "*", path)) for path in paths for verb in paths[path]}
    page = (ROOT / "docs/dashboard.md").read_text()
    routes = re.findall(r"`(GET|POST) (\S+)`", page)
    assert {(verb.lower(), re.sub(r"[A-Z:]+", "*", path)) for verb, path in routes} == served


def test_the_plan_and_the_outcome(reader):
    write_files(reader.folder, {"plan.yaml": example(PLAN)})
    outcome = json.loads(reader.types("covey run --plan plan.yaml --json"))
    assert "+    return a + b" in outcome["patch"]
    shown = json.loads(example(OUTCOME))
    assert shown.keys() <= outcome.keys()
    assert shown["steps"][0].keys() <= outcome["steps"][0].keys()


def test_the_recipe(reader):
    files = {".covey/recipes/bump.yaml": example(RECIPE), "app.toml": 'version = "1.9"\n'}
    write_files(reader.folder, files)
    outcome = json.loads(reader.types('covey run "bump the version from 1.9 to 1.10" --json'))
    assert '+version = "1.10"' in outcome["patch"]


def test_the_editors_settings(reader):
    (server,) = json.loads(example(EDITOR))["agent_servers"].values()
    reader.types(shlex.join([server["command"], *server["args"]]))


def test_the_credentials_file(tmp_path):
    (path := tmp_path / "bus.json").write_text(example(CREDENTIALS))
    assert read_credentials(path).creds_file == "covey.creds"


@pytest.mark.parametrize("marker", MESSAGES)
def test_a_message(marker):
    message = msgspec.json.decode(example(marker), type=MESSAGES[marker])
    assert json.loads(example(marker)).keys() <= {"type", *message.__struct_fields__}


async def test_the_request_for_a_queue(reader):
    request = json.loads(example(CONSUMER))
    config = json.loads(json.dumps(request["config"]).replace("words", "search"))
    async with Client() as covey:
        real = await covey.bus.connection.api(
            f"CONSUMER.INFO.{request['stream_name']}.search_query"
        )
    assert config.items() <= real["config"].items()


@pytest.mark.parametrize("block", SETTINGS, ids=lambda block: block.page)
def test_settings_as_they_are_written(block, own_stack):
    (own_stack.path / "config.toml").write_text(block.text)
    model = load_settings().model
    assert bool(resolve(model, {"ANTHROPIC_API_KEY": "unused"})) == ("[model]" in block.text)


def test_a_stack_runs_on_all_the_settings_together(reader, own_stack, model):
    found = {"results": [{"title": "Found", "url": "https://a.example", "content": "by a mock"}]}
    with ModelServer(pages=AnyPage(found)) as service:
        settings = {}
        # The security page's rule is for a cluster's executors, and would overrule another here.
        for block in (block for block in SETTINGS if block.page != "security"):
            merge(settings, tomllib.loads(localised(block.text, service.url)))
        settings["model"]["base_url"] = model.url
        settings["setup"] = "true"
        for server in settings["mcp"].values():
            if "command" in server:
                server |= {"command": sys.executable, "args": [f"{ROOT}/tests/mcp/notes_server.py"]}
        (own_stack.path / "config.toml").write_text(tomlkit.dumps(settings))

        def covey(*words):
            return own_stack(*words, "--json", cwd=reader.folder)

        outcome = covey("run", "make add() add", "--no-plan").json
        assert (outcome["status"], outcome["verified"]) == ("succeeded", True), outcome["error"]
        assert "by a mock" in covey("call", "web_search", "--args", '{"query": "a"}').stdout
        wait_for(lambda: "git__look" in json.dumps(own_stack.agents()))


class AnyPage:
    def __init__(self, page):
        self.get = lambda _: page


def merge(settings, more):
    for key, value in more.items():
        if isinstance(value, dict):
            merge(settings.setdefault(key, {}), value)
        elif key == "rules":
            settings.setdefault(key, []).extend(value)
        else:
            settings[key] = value
