"""`covey mcp`, driven by the SDK's client."""

import os
import sys
from contextlib import asynccontextmanager

import mcp

from tests.support.model_server import Hold, ModelServer, call

SHOP = {"cart.py": "def total(prices):\n    return sum(prices)\n\n\nprint(total([1]))\n"}
ASK_FIRST = '[[policy.rules]]\naction = "ask"\ncapability = "{}"\n'


@asynccontextmanager
async def host(repo, env=None, **options):
    """Gives a function that calls a tool, and returns its value, or the text of its error."""
    program = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "covey", "mcp", "--repo", str(repo)],
        env=os.environ | (env or {}),
    )
    stray = []

    async def hear(message):
        stray.extend([message] if isinstance(message, Exception) else [])

    async with mcp.Client(program, message_handler=hear, **options) as client:

        async def use(tool, progress=None, **args):
            result = await client.call_tool(tool, args, progress_callback=progress)
            value = result.structured_content
            return result.content[0].text if result.is_error else value.get("result", value)

        use.client = client
        yield use
    assert not stray


async def test_reads_see_the_files_as_they_are_now(stack, make_repo):
    repo = make_repo(SHOP)
    async with host(repo, mode="legacy") as use:
        tools = {tool.name: tool for tool in (await use.client.list_tools()).tools}
        destructive = {name for name, tool in tools.items() if tool.annotations.destructive_hint}
        assert destructive == {"apply_goal", "undo_goal"}
        assert tools["search"].input_schema["required"] == ["query"]

        assert (await use("search", query="total"))[0]["path"] == "cart.py"
        assert "cart.py:5" in (await use("code_graph", query="refs", symbol="total"))["text"]
        for number in range(5):
            (repo / "cart.py").write_text(f"LIMIT = {number}\n")
            assert await use("grep", pattern="LIMIT") == f"cart.py:1:LIMIT = {number}"

        await use("memorize", text="Prices are in cents.")
        (memory,) = await use("recall", query="prices cents")
        assert memory["text"] == "Prices are in cents." and memory["origin"] != "user"

        assert "needs the argument 'query'" in await use("search")
        assert "did you mean 'search'" in await use("serch")
        assert "no tool" in await use("run_shell", command="true")
        assert "unknown_goal" in await use("goal_status", id="nothing")
        (repo / "covey.toml").write_text(ASK_FIRST.format("grep"))
        assert (await use("grep", pattern="LIMIT")).startswith("denied")


async def test_a_goal_changes_no_file_until_it_is_applied(stack, make_repo, client):
    repo, told = make_repo(SHOP), []

    async def progress(done, total, message):
        told.append(message)

    async with host(repo) as use:
        answer = await use("ask", question="Where is the total of the prices?")
        assert answer["citations"][0]["path"] == "cart.py"

        goal = await use("start_goal", progress, goal="rename total to add_up", check="true")
        assert (goal["status"], goal["files"], goal["applied"]) == ("succeeded", ["cart.py"], False)
        assert any("rename" in message for message in told)
        assert "+def add_up" in await use("goal_diff", id=goal["id"])

        (repo / "covey.toml").write_text(ASK_FIRST.format("apply_goal"))
        assert "covey apply" in await use("apply_goal", id=goal["id"])
        assert (repo / "cart.py").read_text() == SHOP["cart.py"]
        (repo / "covey.toml").unlink()
        assert await use("apply_goal", id=goal["id"]) == {"changed": ["cart.py"]}
        assert (await use("search", query="add_up"))[0]["symbol"] == "add_up"
        await use("undo_goal", id=goal["id"])
        assert (repo / "cart.py").read_text() == SHOP["cart.py"]

        async with client(make_repo(SHOP)) as elsewhere:
            other = await elsewhere.ask("Where is the total?")
        assert "not of this repository" in await use("cancel_goal", id=other.id)


async def test_only_the_user_approves(stack, make_repo, client):
    repo = make_repo(SHOP | {"covey.toml": ASK_FIRST.format("read_file")})
    hold = Hold("Never said.")
    with ModelServer([call("read_file", path="cart.py"), hold]) as model:
        async with host(repo, model.env) as use, client(repo) as user:
            goal = await use("ask", question="What does cart.py do?")
            assert goal["status"] == "waiting" and "covey watch" in goal["next"]
            assert (await use("goal_status", id=goal["id"], wait=0.1))["status"] == "waiting"
            assert "has not succeeded" in await use("apply_goal", id=goal["id"])
            await (await user.goal(goal["id"])).approve()
            assert (await use("goal_status", id=goal["id"], wait=0))["status"] == "running"
            assert (await use("cancel_goal", id=goal["id"]))["status"] == "cancelled"


async def test_it_outlives_the_stack(own_stack, make_repo):
    async with host(make_repo(SHOP)) as use:
        assert await use("search", query="total")
        own_stack("down")
        assert (await use("search", query="total"))[0]["path"] == "cart.py"
