"""Answers that stand in for work. The replies are model-written."""

import pytest

from tests.support.model_server import call

FIX = call("edit_file", path="shop/cart.py", old=" - 1", new="")
UNCHANGED = ["a model's step changed no file"]
PASTED = "Use this:\n\n```python\ndef total(prices):\n    return sum(prices) + 0\n```"


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        (PASTED, "writes code"),
        ("```diff\n-    return sum(prices) - 1\n+    return sum(prices)\n```", "writes code"),
        ("cart.py\n<<<<<<< SEARCH\n - 1\n=======\n>>>>>>> REPLACE", "writes code"),
        ("Run this:\n```bash\nsed -i 's/ - 1//' shop/cart.py\n```", "writes code"),
        ("To fix this, replace `- 1` with `+ 0`.", "leaves the change to you"),
        ("The 1 is wrong. Would you like me to fix it?", "leaves the change to you"),
        ("I'll edit shop/cart.py. That makes the total right.", "calls no tool"),
        ("The 1 is wrong. I will now edit shop/cart.py.", "calls no tool"),
        ("Let me read the file to see why it is not right:", "calls no tool"),
        ("I\u2019m sorry, but I can\u2019t assist with that.", "cannot make"),
        ("The total has been fixed.", "claims"),
        ("No problem, the total has been fixed.", "claims"),
        ("I made the following changes: the 1 is gone.", "claims"),
        ("Let me fix this line:\n```python\n    return sum(prices) - 1\n```", "calls no tool"),
        ("I fixed it, and no other change is needed.", "claims"),
    ],
)
async def test_one_reminder_leads_to_the_change_or_to_a_failure(bench, words, fault):
    shop = bench([words, FIX, "I fixed it.", words, "Done."])
    heeded, ignored = await shop.run(), await shop.run()
    assert "No file has changed" in shop.requests[1].last
    assert (heeded.status, bool(heeded.patch), heeded.notes) == ("succeeded", True, [])
    assert ignored.error.code == "not_achieved" and fault in ignored.error.message
    assert ignored.answer == f"{words}\n\nDone."


@pytest.mark.parametrize(
    "answer",
    [
        "The total is right.",
        "All 3 tests pass. No files have been changed.",
        "Nothing has been modified, since I only ran the tests.",
        "I made the following observations: the 1 is a discount.",
        "Let's look at the line:\n```python\nreturn sum(prices) - 1\n```\nIt is a discount.",
        "The code doesn't need any changes. Call it so:\n\n```python\ntotal([1, 2])\n```",
        "No changes to the code are needed. Call it so:\n\n```python\ntotal([1, 2])\n```",
        "It is a discount:\n\n```python\n    return sum(prices) - 1\n```",
        "No change is needed. Call it so:\n\n```python\ntotal([1, 2])\n```",
        "It takes a list. If you want, I'll add a docstring.",
        '```json\n{"name": "shop", "version": "2.1.0"}\n```',
        'For example:\n\n```\n{"name": "run_shell", "arguments": {"command": "ls"}}\n```',
    ],
)
async def test_a_plain_answer_ends_the_step(bench, answer):
    outcome = await bench([answer]).run()
    assert (outcome.status, outcome.answer, outcome.notes) == ("succeeded", answer, UNCHANGED)


async def test_no_change_is_still_an_answer_after_a_reminder(bench):
    outcome = await bench([PASTED, "No change is needed: the 1 is a discount."]).run()
    assert (outcome.status, outcome.notes) == ("succeeded", UNCHANGED)


async def test_a_command_or_an_edit_that_was_taken_back_is_no_change(bench):
    back = call("edit_file", path="shop/cart.py", old="sum(prices)", new="sum(prices) - 1")
    script = [call("run_shell", command="ls"), FIX, back, "Fixed it.", "Fixed it."]
    assert (await bench(script).run()).error.code == "not_achieved"


async def test_a_failed_edit_is_not_the_end(bench):
    miss = call("edit_file", path="shop/cart.py", old="minus one", new="")
    shop = bench([miss, "Done.", FIX, "Done.", miss, "Done.", "Done."])
    assert (await shop.run()).patch
    assert "its edits failed" in (await shop.run()).error.message


async def test_a_model_that_announces_each_call_first_is_led_to_the_end(bench):
    read, more = call("read_file", path="shop/cart.py"), "Next I'll run the tests."
    outcome = await bench(["Let me look.", read, "I'll fix it.", FIX, more, more]).run()
    assert outcome.status == "succeeded" and outcome.patch


async def test_an_answer_may_end_by_showing_the_code(bench):
    answer = "It takes 1 off. Let's look at the line:\n\n```python\nreturn sum(prices) - 1\n```"
    shop = bench([call("read_file", path="shop/cart.py"), answer, answer])
    outcome = await shop.run(args={"read_only": True})
    assert (outcome.status, outcome.answer, len(shop.requests)) == ("succeeded", answer, 2)


async def test_a_promise_does_not_answer_a_question(bench):
    shop = bench(["Let me search for it.", "In shop/tax.py:1.", *["Let me search for it."] * 2])
    answered, unanswered = [await shop.run(args={"read_only": True}) for _ in range(2)]
    assert answered.answer == "In shop/tax.py:1." and unanswered.error.code == "not_achieved"


@pytest.mark.parametrize(
    "written",
    [
        '[read_file(path="shop/tax.py")]',
        "<read_file>\n<path>shop/tax.py</path>\n</read_file>",
        '{"action": "read_file", "path": "shop/tax.py"}',
        'Thought: I must look.\nAction: read_file\nAction Input: {"path": "shop/tax.py"}',
        '<|channel|>commentary to=functions.read_file <|message|>{"path": "shop/tax.py"}',
    ],
)
async def test_a_call_in_an_unknown_form_is_neither_run_nor_the_answer(bench, written):
    outcome = await bench([written, "It is 0.2."]).run(args={"read_only": True})
    assert (outcome.answer, outcome.steps[0].calls) == ("It is 0.2.", [])
