"""What a model is given, and what it keeps when its window is short."""

import json

import pytest
from msgspec import structs

from covey_protocol.policy import Rule
from tests.support.model_server import call, calls, failure

WINDOW = 8192
PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)
PLUG_IN = """
    import asyncio
    from covey import Agent

    agent, met = Agent("helper"), asyncio.Barrier(2)

    @agent.capability(effect="read")
    async def meet(name: str) -> str:
        '''Returns once two calls are running.'''
        await asyncio.wait_for(met.wait(), 20)
        return f"met {name}"

    @agent.capability(effect="read", context=True, tool=False)
    async def tickets(task: str) -> str:
        return f"Ticket 7 is about: {task}"

    @agent.capability(effect="read", context=True, tool=False)
    async def broken(task: str) -> str:
        raise RuntimeError("out of order")

    for name, schema in {
        "draft3": {"properties": {"x": {"type": "string", "required": True}}},
        "dangling": {"properties": {"x": {"$ref": "#/nope"}}},
        "bare": {"properties": {"x": "string"}},
        "unlisted": {"properties": {"x": {}}, "required": "x"},
    }.items():
        agent.capability(effect="read", name=name, parameters={"type": "object"} | schema)(meet)

    agent.run()
"""


async def test_a_plug_in_brings_tools_and_context_and_its_reads_run_at_once(own_stack, bench):
    own_stack("up")
    own_stack.plug_in(PLUG_IN)
    shop = bench([calls(("meet", {"name": "a"}), ("meet", {"name": "b"})), "Done."])
    outcome = await shop.run("Tidy up.")
    assert "Ticket 7 is about: Tidy up." in shop.requests[0].text
    assert "tickets" not in shop.requests[0].tools
    assert shop.requests[1].last == "met a\nmet b"
    assert outcome.status == "succeeded" and "out of order" in outcome.notes[0]
    left_out = {note.split()[0] for note in outcome.notes if "its schema is wrong" in note}
    assert left_out == {"draft3", "dangling", "bare", "unlisted"}


async def test_instructions_reach_the_model_nested_ones_too(bench):
    files = {
        "AGENTS.md": "\ufeffUse tabs.\r\n",
        "CLAUDE.md": "Use tabs.\n",
        "web/CLAUDE.md": "No CDN.",
    }
    shop = bench(["Done."], files)
    await shop.run()
    assert shop.requests[0].text.count("Use tabs.") == 1 and "No CDN." in shop.requests[0].text


async def test_long_nested_instructions_come_when_their_folder_is_touched(bench):
    files = {"web/AGENTS.md": "Zebra rule.\n" * 500, "web/js/app.js": "", "web/b.js": ""}
    script = [call("read_file", path="web/js/app.js"), call("read_file", path="web/b.js"), "Done."]
    shop = bench(script, files)
    await shop.run()
    assert ["Zebra rule." in request.last for request in shop.requests] == [False, True, False]


async def test_a_memory_that_bears_on_the_task_is_given(bench):
    shop = bench(["Done."])
    async with shop.client() as covey:
        await covey.call("memorize", text="Prices in a total are whole cents.")
    await shop.run()
    assert "whole cents" in shop.requests[0].text


async def test_a_short_class_is_shown_whole_around_a_match(bench):
    filler = "".join(f"v{n} = {n}\n" for n in range(200))
    methods = "".join(f"    def other{n}(self):\n        return {n}\n\n" for n in range(20))
    source = f"{filler}class Till:\n    def refund_voucher(self):\n        pass\n\n{methods}"
    shop = bench(["Done."], {"shop/till.py": source})
    await shop.run("refund_voucher")
    assert "def other19" in shop.requests[0].text and "v20 = 20" not in shop.requests[0].text


async def test_a_traceback_brings_the_lines_that_it_names(bench):
    shop = bench(["Done."], {"shop/long.py": "".join(f"v{n} = {n}\n" for n in range(1, 900))})
    await shop.run('File "/srv/site/shop/long.py", line 700, in <module>')
    assert "700\tv700 = 700" in shop.requests[0].text


async def test_a_file_that_the_policy_withholds_is_not_shown(bench):
    shop = bench(["Done."], policy={"rules": [{"action": "deny", "path": "shop/cart.py"}]})
    await shop.run("Fix the total in shop/cart.py.")
    assert "sum(prices)" not in shop.requests[0].text


async def test_attachments_and_the_earlier_conversation_are_given(bench, tmp_path):
    (tmp_path / "shot.png").write_bytes(PNG)
    (tmp_path / "log.txt").write_text("It broke at noon.\n")
    shop = bench(["The rate is wrong.", "Done."])
    first = await shop.run(attach=[tmp_path / "shot.png", tmp_path / "log.txt"])
    await shop.run("Then fix it.", follows=first.id)
    assert "data:image/png;base64," in json.dumps(shop.requests[0].body)
    assert "It broke at noon." in shop.requests[0].text
    assert "You: The rate is wrong." in shop.requests[1].text


async def test_a_follow_up_is_told_that_the_check_failed(bench):
    shop = bench(["All is well.", "Done."])
    await shop.run("Try again.", follows=(await shop.run(check="exit 7")).id)
    assert "All is well.\n\n(The goal did not succeed: the check `exit 7`" in shop.requests[1].text


@pytest.mark.parametrize("denied", [False, True])
async def test_a_follow_up_is_shown_the_unapplied_patch_unless_it_may_not_be_read(bench, denied):
    edit = call("edit_file", path="shop/tax.py", old="0.2", new="0.25")
    shop = bench([edit, "Done.", "Done."])
    first = await shop.run()
    if denied:
        rules = [Rule(action="deny", path="tax.py")]
        policy = structs.replace(shop.settings.policy, rules=rules)
        shop.settings = structs.replace(shop.settings, policy=policy)
    await shop.run("Why?", follows=first.id)
    assert ("-RATE = 0.2\n+RATE = 0.25" in shop.requests[2].text) is not denied
    assert ("0.25" in shop.requests[2].text) is not denied


def tokens(request):
    return len(json.dumps(request.body)) // 4


async def test_200_turns_fit_an_8k_window_and_keep_the_goal_plan_and_instructions(bench):
    def reply(_):
        turn = len(shop.requests)
        read = ("read_file", {"path": f"notes/{turn}.txt"})
        return "Done." if turn == 200 else calls(read, text="My plan: read all." * (turn == 1))

    files = {f"notes/{n}.txt": f"note number {n}\n" * 40 for n in range(200)}
    files["AGENTS.md"] = "Use tabs."
    props = {"/props": {"default_generation_settings": {"n_ctx": WINDOW}}}
    shop = bench(reply, files, props)
    outcome = await shop.run(
        "Read each note.", args={"context": "Step 2 of 3."}, budget={"turns": 200}
    )

    assert (outcome.answer, len(shop.requests)) == ("Done.", 200)
    assert max(map(tokens, shop.requests)) < WINDOW * 0.85
    for kept in ("Read each note.", "Step 2 of 3.", "Use tabs.", "My plan", "note number 199"):
        assert kept in shop.requests[-1].text
    pairs = zip(shop.requests, shop.requests[1:], strict=False)
    assert sum(b.messages[: len(a.messages)] != a.messages for a, b in pairs) < 40


async def test_a_window_that_the_server_does_not_state_is_found_by_shrinking(bench):
    accepted = []

    def reply(request):
        if tokens(request) > 5000:
            return failure(400, "too long", code="context_length_exceeded")
        accepted.append(request)
        return (
            "Done." if len(accepted) > 5 else call("run_shell", command=f"seq {len(accepted)} 3000")
        )

    outcome = await bench(reply).run()
    assert (outcome.answer, outcome.usage.turns) == ("Done.", 6)


@pytest.mark.parametrize("model", [{"context_window": WINDOW}, {}])
async def test_a_task_too_long_for_the_window_is_refused_and_never_cut(bench, model):
    shop = bench(lambda _: failure(400, "maximum context length is 8192 tokens"), model=model)
    outcome = await shop.run("lorem ipsum " * 5000)
    assert outcome.error.code == "context_overflow" and "8192" in outcome.error.message
    assert all(request.text.count("lorem") == 5000 for request in shop.requests)


async def test_a_server_without_tools_finishes_a_task_through_the_envelope(bench):
    write = {"name": "write_file", "arguments": {"path": "a.txt", "content": "x\n"}}
    replies = [{"calls": [write], "answer": ""}, {"calls": [], "answer": "Wrote it."}]
    shop = bench([failure(400, "fake does not support tools"), *map(json.dumps, replies)])
    outcome = await shop.run()
    assert outcome.answer == "Wrote it." and "a.txt" in outcome.patch
    roles = [message["role"] for message in shop.requests[-1].messages]
    assert roles == ["system", "user", "assistant", "user"]
    assert "finish_if_ok" not in json.dumps(shop.requests[-1].body)


async def test_a_file_denied_by_a_link_to_it_is_not_in_the_prompt(bench):
    rules = [{"action": "deny", "effect": "read", "path": "/alias/"}]
    shop = bench(["Done."], {"private/plan.py": "HUSH = 1\n"}, policy={"rules": rules})
    (shop.repo / "alias").symlink_to("private")
    await shop.run("Tidy up private/plan.py.")
    assert "HUSH" not in shop.requests[0].text
