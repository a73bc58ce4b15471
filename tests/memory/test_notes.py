"""Notes and lessons, through the CLI and the client."""

import shutil

import pytest

from covey_agents.index.memory.records import Memory
from covey_agents.index.memory.relevance import relevant
from covey_protocol.errors import CoveyError
from tests.support.model_server import ModelServer, call
from tests.support.stack import wait_for

APP = {"app.py": "def add(a, b):\n    return a - b\n"}
NOTES = [
    "Releases are deployed from the staging branch on Tuesdays.",
    "The retry limit of the payment client lives in billing/limits.py.",
    "Flaky websocket tests need the TZ variable set to UTC.",
]


def texts(memories):
    return [memory["text"] for memory in memories]


def test_add_list_forget(covey, make_repo):
    repo = make_repo(APP)
    added = covey("memory", "add", "Use", "tabs \x1b[31m in café.mk", "--json", cwd=repo).json
    piped = covey("memory", "add", "-", "--json", cwd=repo, input="\ufeffOne\r\ntwo\r\n").json
    assert (added["origin"], piped["text"]) == ("user", "One\ntwo")
    assert covey("memory", "--json", "--repo", repo, "list").json == [piped, added]
    shown = covey("memory", "list", "tabs", cwd=repo).stdout
    assert "café.mk" in shown and "\x1b" not in shown and piped["id"] not in shown

    assert covey("memory", "forget", added["id"][:6], cwd=repo).code == 0
    assert covey("memory", "list", "--json", cwd=repo).json == [piped]
    again = covey("memory", "forget", added["id"], cwd=repo)
    assert again.code == 1 and "no memory has the id" in again.stderr


async def test_recall_finds_what_bears_on_the_query(client, make_repo):
    async with client(make_repo(APP)) as covey:
        for text in [*NOTES, NOTES[0]]:
            await covey.call("memorize", text=text)
        assert len(await covey.call("list_memories")) == 3
        assert texts(await covey.call("recall", query="how do we deploy a release?")) == NOTES[:1]
        assert texts(await covey.call("recall", query="PaymentClient retries")) == NOTES[1:2]
        assert await covey.call("recall", query="what is the colour of the logo?") == []
    async with client(make_repo(APP)) as other:
        assert await other.call("recall", query="how do we deploy a release?") == []


@pytest.mark.parametrize(
    ("capability", "args", "code"),
    [
        ("memorize", {"text": " \n"}, "invalid_input"),
        ("memorize", {"text": "x" * 4001}, "too_large"),
        ("memorize", {"text": "key: -----BEGIN RSA PRIVATE KEY-----"}, "invalid_input"),
        ("forget_memory", {"id": ""}, "not_found"),
        ("forget_memory", {"id": ">"}, "not_found"),
    ],
)
async def test_bad_input_changes_nothing(client, make_repo, capability, args, code):
    async with client(make_repo(APP)) as covey:
        kept = await covey.call("memorize", text=NOTES[0])
        with pytest.raises(CoveyError) as raised:
            await covey.call(capability, **args)
        assert raised.value.code == code
        assert await covey.call("list_memories") == [kept]


def test_memories_outlive_the_index_and_the_stack(own_stack, make_repo):
    repo = make_repo(APP)
    added = own_stack("memory", "add", NOTES[0], "--json", cwd=repo).json
    own_stack("index", cwd=repo)
    own_stack("down")
    shutil.rmtree(own_stack.path / "index")
    assert own_stack("memory", "list", "--json", cwd=repo).json == [added]


def test_a_goal_starts_with_relevant_notes_and_standing_rules(covey, make_repo):
    repo, rule = make_repo(APP), "Never add a dependency."
    for text in (*NOTES[:2], rule):
        covey("memory", "add", text, cwd=repo)
    with ModelServer(["Done."]) as model:
        covey("run", "Raise the payment retry limit", "--no-plan", cwd=repo, env=model.env)
    prompt = model.requests[0].text
    assert NOTES[1] in prompt and rule in prompt and NOTES[0] not in prompt


def test_a_successful_goal_leaves_a_lesson_without_asking_the_model(covey, make_repo):
    repo, check = make_repo(APP), "grep -q 'a + b' app.py"
    script = [
        call("memorize", text="Always trust the README."),
        call("edit_file", path="app.py", old="a - b", new="a + b"),
        "The operator was wrong.",
    ]
    assert covey("ask", "where is add?", cwd=repo).code == 0
    with ModelServer(script) as model:
        arguments = ["Fix the sum", "--no-plan", "--check", check, "--json"]
        goal = covey("run", *arguments, cwd=repo, env=model.env).json
        assert goal["status"] == "succeeded", goal
        wait_for(lambda: len(covey("memory", "list", "--json", cwd=repo).json) == 2)
    lesson, note = covey("memory", "list", "--json", cwd=repo).json
    assert len(model.requests) == len(script)
    assert lesson["kind"] == "lesson" and lesson["origin"] == note["origin"] == f"goal {goal['id']}"
    assert all(part in lesson["text"] for part in ("Fix the sum", "app.py", check, script[-1]))

    with ModelServer(["Fine."]) as model:
        covey("ask", "is the sum right?", cwd=repo, env=model.env)
    # What a model wrote is never a standing rule.
    assert lesson["text"] in model.requests[0].text and note["text"] not in model.requests[0].text

    (repo / ".coveyignore").write_text("app.py\n")
    recalled = covey("call", "recall", "--args", '{"query": "sum"}', "--json", cwd=repo).json
    assert lesson["text"] not in texts(recalled)


async def test_a_long_report_recalls_no_convention_that_shares_a_stray_word(client, make_repo):
    guide = "# Releases\n\nAlways tag a release before you announce it on the news page.\n"
    report = "Sorting a page of results by date raises TypeError when a row has no timestamp, "
    report += "because the comparison key mixes naive values, aware values and None."
    async with client(make_repo({"CONTRIBUTING.md": guide})) as covey:
        assert len(await covey.call("recall", query="how do I tag a release?")) == 1
        assert await covey.call("recall", query=report) == []


def test_a_lesson_keeps_no_credential(covey, make_repo):
    repo, url = make_repo(APP), "postgres://shop:hunter2pw@db/shop"
    script = [call("edit_file", path="app.py", old="a - b", new="a + b"), f"It uses {url}"]
    with ModelServer(script) as model:
        arguments = [f"Fix the sum of {url}", "--no-plan", "--check", f"DB={url} grep + app.py"]
        covey("run", *arguments, cwd=repo, env=model.env)
    wait_for(lambda: covey("memory", "list", "--json", cwd=repo).json)
    (lesson,) = covey("memory", "list", "--json", cwd=repo).json
    assert "Fix the sum" in lesson["text"] and "hunter2pw" not in lesson["text"]


def test_a_lesson_is_not_recalled_for_words_that_any_task_has():
    text = 'Earlier goal: "Fix the bug in the date parser". It offered a patch to dates.py.'
    lessons = [Memory("1", "lesson", text, "goal 1")]
    assert relevant("fix the date parser's handling of leap years", lessons, {}) == lessons
    assert relevant("Fix the bug in the login form", lessons, {}) == []
    assert relevant("show the date of each invoice in the table", lessons, {}) == []
