"""The manual's commands and examples run, and its links and paths lead somewhere."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from covey.cli.root import covey as cli
from covey_agents.config.load import load_settings
from tests.support.model_server import ModelServer

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SHOP = {
    "app.py": "def add(a, b):\n    return a - b\n",
    "src/api/users.py": "def fetch_user():\n    return 1\n\n\ndef get_user():\n    return 2\n",
    "test_app.py": "def test_nothing():\n    assert True\n",
    "traceback.txt": 'File "app.py", line 2, in add\n',
}
# These serve for ever, reach other machines or take minutes. Their areas' own tests run the like.
ONLY_PARSED = re.compile(
    r"covey (web|eval|agent|cluster|metrics|mcp|acp|init|new-agent|memory forget)\b"
)


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(pattern.findall(page.read_text()))
    ]


def block_of(page, language):
    return next(b.values[0] for b in blocks(language) if b.id == f"{page}-0")


def parse(words):
    context = click.Context(cli)
    command = cli
    while isinstance(command, click.Group):
        command, words = command.get_command(context, words[0]), words[1:]
        assert command is not None
    command.make_parser(click.Context(command)).parse_args(words)


@pytest.mark.parametrize("block", blocks("sh"))
def test_commands(block, covey, make_repo):
    lines = block.replace("\\\n", " ").replace("scripts/covey", "covey").splitlines()
    ours = [line for line in lines if re.search(r"(^|\| )covey [a-z]", line.partition(" #")[0])]
    if not ours:
        return pytest.skip("no covey command in it")
    for line in filter(ONLY_PARSED.search, ours):
        words = shlex.split(line, comments=True)
        words = words[words.index("covey") + 1 :]
        parse([word for word in words if word not in ("&", ">", "|")])
    script = "\n".join(line for line in ours if not ONLY_PARSED.search(line))
    with ModelServer(lambda _: "Nothing to do.") as model:
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=make_repo(SHOP),
            env=os.environ | model.env | path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("block", blocks("toml"))
def test_settings(block, own_stack):
    (own_stack.path / "config.toml").write_text(block)
    assert load_settings().home == own_stack.path


@pytest.mark.parametrize("block", blocks("python"))
def test_python_compiles(block):
    assert compile(block, "example", "exec")


def test_the_client_example(covey, make_repo):
    repo = make_repo({"retry.py": "def retry(backoff):\n    '''Retries stop early.'''\n"})
    program = [sys.executable, "-c", block_of("python", "python")]
    printed = subprocess.check_output(program, cwd=repo, text=True)
    assert "['retry.py']" in printed and "succeeded" in printed


def test_the_agent_example(covey):
    covey.plug_in(block_of("agents", "python"))
    try:
        assert covey("call", "shout", "--args", '{"text": "hi"}').stdout == "HI\n"
    finally:
        covey.end_processes()


def test_the_plan_example(covey, make_repo):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    plan = block_of("planning", "yaml")
    done = covey("run", "--plan", "-", "--json", cwd=make_repo(SHOP), input=plan, env=path)
    assert done.code == 0 and "+    return a + b" in done.json["patch"]
    example = json.loads(block_of("cli", "json"))
    assert example.keys() <= done.json.keys()
    assert example["steps"][0].keys() <= done.json["steps"][0].keys()


def test_every_command_is_in_the_manual():
    listed = set(re.findall(r"`covey ([a-z][a-z-]*)", (ROOT / "docs/cli.md").read_text()))
    assert listed == set(cli.list_commands(click.Context(cli)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_paths(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
    roots = "protocol|bus|agents|clients|benchmarks|deploy|scripts|examples"
    for path in re.findall(rf"`((?:{roots})/[\w./-]+)`", text):
        assert (ROOT / path).exists(), path
