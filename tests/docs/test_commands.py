"""Every command in the manual runs: those in its blocks, and those in its tables and sentences."""

import json
import re
import shlex

import click
import pytest

from covey import Client
from covey.cli.main import covey as cli
from tests.docs.manual import BLOCKS, NOT_RUN, PAGES, ROOT, example, prose_of
from tests.support.plans import step
from tests.support.stack import git, write_files

SCRIPTS = {
    page.stem: [
        line
        for block in BLOCKS
        if (block.page, block.language) in ((page.stem, "sh"), (page.stem, ""))
        for line in block.text.replace("\\\n", " ").splitlines()
        if not line.startswith(NOT_RUN)
    ]
    for page in PAGES
}
IN_SCRIPTS = {line.partition("#")[0].strip() for lines in SCRIPTS.values() for line in lines}
IN_PROSE = {
    re.sub(r" ?\[[^\]]*\]", "", line)
    for page in PAGES
    for line in re.findall(r"`(covey(?: [^`]+)?)`", prose_of(page))
}
BLANKS = {
    "CAPABILITY": "list_files",
    "COMMAND": "run",
    "GOAL": "rename get_user to load_user",
    "JSON": "{}",
    "NAME": "fresh",
    "PATH": "app.py",
    "QUERY": "users",
    "QUESTION": "who adds?",
    "ROLE": "planner",
    "SHELL": "bash",
    "TEXT": "no",
    "rename OLD to NEW": "rename get_user to load_user",
}
# These need an MCP server, an embedding model or a stack to spare.
RUN_ELSEWHERE = {
    "covey mcp --join NAME",  # By the stack, in test_examples.py.
    "covey index --vectors",  # In tests/vectors.
    "covey down",  # Below.
}


@pytest.mark.parametrize("page", [page for page, lines in SCRIPTS.items() if lines])
def test_a_pages_commands(page, reader, make_repo, tmp_path):
    if page == "evaluation":
        lay_out_evaluations(reader.folder, make_repo, tmp_path)
    for line in SCRIPTS[page]:
        if line.startswith("covey memory forget"):
            listed = json.loads(reader.types("covey memory list --json"))
            reader.blanks[line.split()[3]] = listed[0]["id"][:4]
        reader.types(line)


def lay_out_evaluations(folder, make_repo, home):
    """The fixture of the manual, the repository that it names, and one SWE-bench instance."""
    shop = make_repo({"shop/paging.py": "def page_count(n, size):\n    return -(-n // size)\n"})
    commit = git(shop, "rev-parse", "HEAD").strip()
    fixture = example("hidden:")
    git(shop, "tag", re.search(r"revision: (\w+)", fixture)[1])
    for place in ("src", "swe-repos"):
        git(home, "clone", "-q", shop, home / place / "shop")
    instance = {"instance_id": "a__shop-1", "repo": "a/shop", "base_commit": commit}
    instances = json.dumps(instance | {"problem_statement": "A page is missing."})
    write_files(folder, {"evals/paging.yaml": fixture, "instances.jsonl": instances})


def is_only_a_name(line):
    """As `covey show` is, without its ID. An unknown command or option raises."""
    command, words = cli, [BLANKS.get(word, word) for word in shlex.split(line)[1:]]
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command, words = command.get_command(click.Context(command), words[0]), words[1:]
    if "--help" in words:
        return False
    try:
        given = command.make_context(command.name, words).params
    except click.MissingParameter:
        return True
    if isinstance(command, click.Group):
        return command is not cli
    return command.name in ("ask", "run") and not given["words"]


@pytest.mark.parametrize("line", sorted(IN_PROSE - IN_SCRIPTS - RUN_ELSEWHERE))
async def test_a_command_in_prose(line, reader):
    if is_only_a_name(line):
        return
    reader.blanks = dict(BLANKS)
    async with Client(reader.folder) as covey:
        if {"ID", "FILE", "--resume"} & set(line.split()):
            reader.blanks["ID"] = (await goal_for(line.split()[1], covey)).id
    if "FILE" in line:
        reader.types("covey export ID -o FILE")
    reader.types(line)


async def goal_for(command, covey):
    """One that the command can be used on."""
    if command == "retry":  # It fails, since this client has no model.
        await (goal := await covey.submit("Fix the sum", no_plan=True)).result()
        return goal
    fix = step("a", "edit_file", path="app.py", old="a - b", new="a + b")
    waits = command in ("approve", "deny", "cancel")
    goal = await covey.submit(plan={"steps": [fix]}, mode="interactive" if waits else None)
    async for event in goal.events():
        if event.kind == "question":
            return goal
    if command == "undo":
        await goal.apply()
    return goal


def test_the_command_that_stops_the_stack(reader):
    reader.types("covey up")
    assert json.loads(reader.types("covey down --json"))["was_running"]


@pytest.mark.parametrize(
    "line", ["true", "covey up && true", "COVEY_NATS_URL=x covey up", "covey web --host ::1"]
)
def test_no_other_kind_of_line_is_run(line, reader):
    with pytest.raises(AssertionError):
        reader.types(line)


def test_every_command_is_in_the_manual():
    listed = set(re.findall(r"`covey ([a-z][a-z-]*)", (ROOT / "docs/cli.md").read_text()))
    assert listed == set(cli.list_commands(click.Context(cli)))
