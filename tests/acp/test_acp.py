"""`covey acp`, driven by the SDK's client."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema

from covey.acp.prompts import text_of
from tests.support.model_server import Hold, ModelServer, call

CART = "def total(prices):\n    return sum(prices) - 1\n"
FIX = call("edit_file", path="cart.py", old=" - 1", new="")


class Editor:
    """`choose` gives the id of an option, or None for an editor that never answers."""

    def __init__(self, choose):
        self.choose, self.updates, self.asked = choose, [], []
        self.was_asked = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        self.was_asked.set()
        if (choice := self.choose(tool_call)) is None:
            await asyncio.Event().wait()
        assert choice in [option.option_id for option in options]
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=choice))

    async def prompt(self, text):
        self.updates.clear()
        blocks = [schema.TextContentBlock(text=text)]
        return (await self.agent.prompt(session_id=self.session, prompt=blocks)).stop_reason

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    @property
    def said(self):
        return "".join(update.content.text for update in self.of("agent_message_chunk"))


@asynccontextmanager
async def editor_on(repo, choose=None, env=None, mode=None):
    editor = Editor(choose)
    async with acp.spawn_agent_process(
        editor,
        *(sys.executable, "-m", "covey", "acp"),
        env=os.environ | (env or {}),
        transport_kwargs={"stderr": None},
    ) as (editor.agent, editor.process):
        assert (await editor.agent.initialize(protocol_version=1)).protocol_version == 1
        editor.session = (await editor.agent.new_session(cwd=str(repo), mcp_servers=[])).session_id
        if mode:
            await editor.agent.set_session_mode(session_id=editor.session, mode_id=mode)
        yield editor


@pytest.fixture
def repo(stack, make_repo):
    return make_repo({"cart.py": CART})


async def test_a_change_streams_and_is_applied_only_with_permission(repo):
    def choose(tool_call):
        assert (repo / "cart.py").read_text() == CART
        return "apply"

    with ModelServer([FIX, "I removed the stray subtraction.", "It was off by one."]) as model:
        async with editor_on(repo, choose, model.env) as editor:
            assert await editor.prompt("Fix total in cart.py") == "end_turn"
            assert editor.said.count("I removed the stray subtraction.") == 1
            statuses = [plan.entries[0].status for plan in editor.of("plan")]
            assert statuses == ["pending", "in_progress", "completed"]
            edit, apply = editor.of("tool_call")
            assert (edit.kind, edit.locations[0].path) == ("edit", str(repo / "cart.py"))
            ends = {end.tool_call_id: end for end in editor.of("tool_call_update")}
            assert ends[edit.tool_call_id].content[0].type == "diff"
            assert {end.status for end in ends.values()} == {"completed"}
            (diff,) = editor.asked[0].content
            assert editor.asked[0].tool_call_id == apply.tool_call_id
            assert (diff.path, diff.old_text) == (str(repo / "cart.py"), CART)
            assert (repo / "cart.py").read_text() == diff.new_text == CART.replace(" - 1", "")

            await editor.agent.set_session_mode(session_id=editor.session, mode_id="ask")
            assert await editor.prompt("What was wrong?") == "end_turn"
            assert editor.said == "It was off by one."
        assert "stray subtraction" in model.requests[-1].text


async def test_a_patch_can_be_kept_for_the_next_prompt_or_discarded(repo, client):
    choices = iter(["keep", "discard", "keep", "apply", "apply"])
    async with editor_on(repo, lambda _: next(choices)) as editor:
        await editor.prompt("rename total to add_up")
        await editor.prompt("rename add_up to summed")
        assert "def summed" in editor.asked[1].content[0].new_text
        await editor.prompt("rename total to count")
        assert (repo / "cart.py").read_text() == CART

        (repo / "cart.py").write_text(CART.replace("total", "mine"))
        await editor.prompt("rename mine to ours")
        assert "conflict" in editor.said and "def ours" in (repo / "cart.py").read_text()

        async with client(repo) as covey:
            await (await covey.last_goal()).undo()
        await editor.prompt("rename mine to theirs")
        assert "def theirs" in (repo / "cart.py").read_text()


async def test_approvals_go_to_the_editor(repo):
    def choose(tool_call):
        return "deny" if tool_call.title.startswith("run_shell") else "allow"

    script = [call("run_shell", command="echo ```"), FIX, "UNSURE: I could not test it."]
    with ModelServer(script) as model:
        async with editor_on(repo, choose, model.env, mode="interactive") as editor:
            assert await editor.prompt("Fix total in cart.py") == "end_turn"
    plan, command, edit = editor.asked
    assert plan.title == "The plan" and "not approved" in model.requests[1].last
    assert command.content[1].content.text == "````\nrun_shell\n  command: echo ```\n````"
    assert "+    return sum(prices)\n" in edit.content[1].content.text
    last = {update.tool_call_id: update.status for update in editor.of("tool_call_update")}
    assert [last[each.tool_call_id] for each in editor.asked] == [
        "completed",
        "failed",
        "completed",
    ]
    assert (repo / "cart.py").read_text() == CART and "covey diff" in editor.said


async def test_cancel_stops_a_model_or_a_question_and_the_session_goes_on(repo, client):
    holds = [Hold("Never said."), Hold("Nor this.")]
    with ModelServer([holds[0], FIX, "Fixed.", holds[1]]) as model:
        async with editor_on(repo, lambda _: None, model.env) as editor:
            for started in (asyncio.to_thread(holds[0].wait), editor.was_asked.wait()):
                turn = asyncio.create_task(editor.prompt("Fix total in cart.py"))
                await started
                await editor.agent.cancel(session_id=editor.session)
                assert await turn == "cancelled"
            assert (repo / "cart.py").read_text() == CART

            turn = asyncio.create_task(editor.prompt("Fix total in cart.py"))
            await asyncio.to_thread(holds[1].wait)
            editor.process.stdin.close()
            assert await editor.process.wait() == 0
            await asyncio.gather(turn, return_exceptions=True)
        async with client(repo) as covey:
            assert (await (await covey.last_goal()).result()).status == "cancelled"


async def test_bad_input_gets_one_line(repo):
    async with editor_on(repo) as editor:
        for attempt, said in [
            (editor.prompt(" "), "the goal is empty"),
            (editor.agent.new_session(cwd=str(repo / "gone"), mcp_servers=[]), "no such folder"),
            (editor.agent.set_session_mode(session_id=editor.session, mode_id="x"), "modes are"),
            (editor.agent.prompt(session_id="nobody", prompt=[]), "not found"),
        ]:
            with pytest.raises(acp.RequestError, match=said):
                await attempt
        assert await editor.prompt("Add a discount to the total") == "end_turn"
        assert "COVEY_MODEL" in editor.said or "covey init" in editor.said


def test_mentions_become_paths(tmp_path):
    unsaved = schema.TextResourceContents(uri=f"{tmp_path.as_uri()}/b.py#L1:2", text="x = 1")
    blocks = [
        schema.TextContentBlock(text="Compare"),
        schema.ResourceContentBlock(name="a", uri=(tmp_path / "a b.py").as_uri()),
        schema.TextContentBlock(text=" with "),
        schema.EmbeddedResourceContentBlock(resource=unsaved),
    ]
    assert text_of(blocks, tmp_path) == (
        "Compare a b.py with b.py#L1:2\n\nb.py#L1:2, as the editor has it:\n```\nx = 1\n```"
    )
