"""A path that a rule denies is denied however it is reached."""

import pytest

from covey_protocol.facts import Decision
from tests.support.stack import write_files
from tests.support.trees import edit, in_order, refused, shell, write

RULES = """[policy]
rules = [
    { action = "deny", effect = "read", path = "private/*" },
    { action = "deny", effect = "read", path = "*.dump" },
    { action = "deny", effect = "write", path = "db/*.sql" },
    { action = "ask", effect = "write", path = "ci.yml" },
]
"""
FILES = {
    "covey.toml": RULES,
    ".gitignore": "out/\n",
    "private/plan.txt": "hush\n",
    "schema/v1/a.sql": "create\n",
    "ci.yml": "on\n",
    "open.txt": "no hush\n",
}


@pytest.fixture
async def covey(client, make_repo):
    root = make_repo(FILES)
    write_files(root, {"out/all.dump": "hush\n", "out/log.txt": "built\n"})
    for link, target in {"alias": "private", "db": "schema/v1", "workflow": "ci.yml"}.items():
        (root / link).symlink_to(target)
    async with client(root) as connected:
        yield connected


async def test_no_file_tool_gets_around_a_rule(covey):
    for name, args in (
        ("read_file", {"path": "alias/plan.txt"}),
        edit("private/plan.txt", "hush?", "x"),
        ("move_path", {"source": "private", "destination": "public"}),
        edit("schema/v1/a.sql", "create", "drop"),
        write("schema/v1/b.sql", "drop"),
        ("delete_path", {"path": "schema"}),
        write("workflow", "off"),
    ):
        with refused("denied"):
            await covey.call(name, **args)
    assert "plan.txt" not in await covey.call("list_files")
    assert "Deleted" in await covey.call("delete_path", path="alias")


async def test_no_search_shows_a_denied_file(covey):
    assert await covey.call("grep", pattern="hush") == "open.txt:1:no hush"
    assert [hit["path"] for hit in await covey.call("search", query="hush")] == ["open.txt"]
    assert await covey.call("grep", pattern="hush", path="alias") == "[no match]"
    with refused("denied"):
        await covey.call("grep", pattern="hush", path="alias/plan.txt")


async def test_a_command_cannot_read_a_denied_file_nor_lose_it(covey):
    look = "cat private/* alias/* out/*; git show HEAD:private/plan.txt; rm -r private; touch new"
    outcome = await (await covey.submit(plan=in_order(shell(look)))).result()
    assert outcome.steps[0].output["stdout"] == "built\n"
    assert "a policy rule kept private/plan.txt" in outcome.steps[0].output["reason"]
    assert outcome.patch.count("diff --git") == 1 and "b/new" in outcome.patch


@pytest.mark.parametrize("ending", ["true", "false"])
async def test_a_command_that_changes_a_denied_file_changes_nothing(covey, ending):
    plan = in_order(shell(f"touch new; echo drop > db/a.sql; {ending}"))
    outcome = await (await covey.submit(plan=plan)).result()
    assert "it would change schema/v1/a.sql" in outcome.steps[0].error.message
    assert outcome.patch == ""


async def test_a_change_through_a_link_is_asked_about_once(covey):
    asked = []

    async def grant(question):
        asked.append(question.reason)
        return Decision(key=question.key, granted=True)

    plan = in_order(write("workflow", "off\n"), write("ci.yml", "never\n"))
    outcome = await (await covey.submit(plan=plan, attended=True)).attend(grant)
    assert "+never" in outcome.patch
    assert len(asked) == 2 and asked[0].endswith("it would change ci.yml")


@pytest.mark.parametrize("pattern", ["/db/", "**/v1/**", "{root}/schema"])
async def test_a_rule_may_be_written_as_in_gitignore_or_in_full(client, make_repo, pattern):
    root = make_repo(FILES)
    (root / "db").symlink_to("schema/v1")
    rule = f'action = "deny"\neffect = "write"\npath = "{pattern.format(root=root)}"\n'
    write_files(root, {"covey.toml": f"[[policy.rules]]\n{rule}"})
    async with client(root) as covey:
        plan = in_order(shell("echo drop >> schema/v1/a.sql"))
        assert (await (await covey.submit(plan=plan)).result()).error.code == "denied"
