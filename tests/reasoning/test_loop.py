"""A step from start to end, through real agents."""

import asyncio
import itertools
import json
import os
import re
import signal

import pytest

from tests.support.model_server import Hold, call, calls, failure, say

FIX = ("edit_file", {"path": "shop/cart.py", "old": " - 1", "new": ""})
READ = ("read_file", {"path": "shop/cart.py"})


def dispatched(outcome):
    return [(each.name, each.arguments) for step in outcome.steps for each in step.calls]


async def test_a_bug_is_fixed_and_tested_in_two_turns(bench):
    test = ("run_shell", {"command": "grep -c 'prices)$' shop/cart.py"})
    shop = bench([calls(FIX, test, READ), "Fixed at shop/cart.py:2."])
    outcome = await shop.run()

    assert outcome.status == "succeeded", outcome.error
    assert "+    return sum(prices)\n" in outcome.patch
    assert dispatched(outcome) == [FIX, test, READ]
    assert [(c.path, c.start_line, c.end_line) for c in outcome.citations] == [
        ("shop/cart.py", 2, 2)
    ]
    first, second = shop.requests
    assert first.body["stream"] and "2\t    return sum(prices) - 1" in first.text
    assert second.messages[-2]["content"].startswith("exit code 0\n1")
    assert "- 1" not in second.messages[-1]["content"]
    assert second.messages[: len(first.messages)] == first.messages
    assert outcome.usage.turns == 2


FINISH = ("finish_if_ok", {"answer": "Fixed at shop/cart.py:2."})


def shell(command):
    return ("run_shell", {"command": command})


@pytest.mark.parametrize(
    "command", ["true && grep -E 'sum|;' shop/cart.py", "cat <<'END'\na; b | c\nEND\n"]
)
async def test_an_answer_sent_with_calls_that_succeed_saves_a_turn(bench, command):
    shop = bench([calls(FIX, shell(command), FINISH)])
    outcome = await shop.run()
    assert (outcome.answer, outcome.usage.turns) == ("Fixed at shop/cart.py:2.", 1)
    assert outcome.citations and dispatched(outcome) == [FIX, shell(command)]


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (shell("false"), "run_shell failed"),
        (shell("false | tail"), "can hide a failure"),
        (shell("false\ntrue"), "can hide a failure"),
        (("edit_file", {"path": "shop/tax.py", "old": "absent", "new": ""}), "edit_file failed"),
        (("edit_file", {"path": "shop/tax.py", "old": "0.2", "new": "("}), "gave a warning"),
        (READ, "not seen the result of read_file"),
        (("write_file", {"path": "web/a.js", "content": ""}), "instructions that you had not seen"),
    ],
)
async def test_an_answer_does_not_stand_on_results_that_the_model_should_see(bench, other, reason):
    files = {"web/AGENTS.md": "Zebra rule.\n" * 500}
    shop = bench([calls(FINISH, FIX, other), "Seen."], files)
    assert (await shop.run()).answer == "Seen." and reason in shop.requests[1].last


async def test_the_prefix_is_small_and_the_same_for_every_goal(bench):
    shop = bench(["Done.", "Done."])
    await shop.run("One task.")
    await shop.run("Another task.")
    one, other = (json.dumps([r.messages[0], r.body["tools"]]) for r in shop.requests)
    assert one == other and len(one) < 7000
    assert {"search", "read_file", "edit_file", "run_shell"} <= set(shop.requests[0].tools)


async def test_a_question_is_offered_only_tools_that_read(bench):
    shop = bench([calls(FIX), "It adds up."])
    outcome = await shop.run(kind="ask")
    assert not {"edit_file", "write_file", "run_shell", FINISH[0]} & set(shop.requests[0].tools)
    assert (outcome.answer, outcome.patch, dispatched(outcome)) == ("It adds up.", "", [])


async def test_a_faulty_reply_runs_nothing_and_the_model_is_told_why(bench):
    cut = calls(FIX)
    cut.finish_reason = "length"
    shop = bench(
        [calls(FIX, ("remove_file", {})), call("edit_file", path="a", old="b"), cut, "No."]
    )
    outcome = await shop.run()
    assert (outcome.status, outcome.patch, dispatched(outcome)) == ("succeeded", "", [])
    told = [request.last for request in shop.requests[1:]]
    assert "no tool 'remove_file'" in told[0] and "'new'" in told[1] and "cut off" in told[2]


async def test_a_failed_or_forbidden_call_is_an_observation(bench):
    rules = [{"action": "deny", "capability": "run_shell"}]
    script = [calls(("read_file", {"path": "none.py"}), ("run_shell", {"command": "ls"})), "Ok."]
    shop = bench(script, policy={"rules": rules})
    assert (await shop.run()).status == "succeeded"
    assert "Error (not_found)" in shop.requests[1].last
    assert "Do not try to get round this" in shop.requests[1].last


async def test_long_output_is_cut_and_the_rest_can_be_read(bench):
    def read_on(request):
        found = re.search(r"read_output\(id=(\d+), offset=(\d+)\)", request.last)
        return call("read_output", id=int(found[1]), offset=int(found[2]))

    script = [call("run_shell", command="seq 1 2500"), read_on, "Done."]
    shop = bench(script, model={"context_window": 8192})
    assert (await shop.run()).status == "succeeded"
    cut, rest = (request.last for request in shop.requests[1:])
    last_shown = int(cut.partition("\n[")[0].split()[-1])
    assert cut.endswith("2500") and rest.startswith(f"{last_shown + 1}\n")


def failing_reads(request):
    return call("read_file", path=f"missing{request.turn}.py")


@pytest.mark.parametrize(
    ("script", "code", "turns"),
    [
        (lambda _: calls(READ), "no_progress", 4),
        (lambda r: calls(READ) if r.turn % 2 else call("list_files"), "no_progress", 7),
        (lambda _: say(""), "parse_error", 4),
        (failing_reads, "tool_error", 12),
        (lambda _: call("run_shell", command="ls"), "denied", 4),
        (lambda _: "I have fixed it, and the tests pass.", "not_achieved", 2),
        (lambda _: failure(401), "provider_auth", 1),
        (lambda _: "UNSURE: which rate applies?", "needs_input", 1),
    ],
)
async def test_each_way_of_getting_nowhere_ends_with_its_own_code(bench, script, code, turns):
    shop = bench(script, policy={"rules": [{"action": "deny", "effect": "execute"}]})
    outcome = await shop.run()
    assert (outcome.error.code, len(shop.requests)) == (code, turns)


async def test_a_weak_model_that_stumbles_about_is_stopped_early(bench):
    def reply(request):
        name = "read_file" if request.turn % 3 else "create_directory"
        return json.dumps({"calls": [{"name": name, "arguments": {"path": f"x{request.turn}"}}]})

    shop = bench(reply, model={"tools": "json"})
    error = (await shop.run()).error
    assert (error.code, len(shop.requests)) == ("no_progress", 8) and "too weak" in error.message


async def test_undoing_and_redoing_an_edit_is_no_progress(bench):
    shop = bench(lambda r: call("write_file", path="flag.txt", content=str(r.turn % 2)))
    assert (await shop.run()).error.code == "no_progress"


@pytest.mark.parametrize("weak", [say(""), "UNSURE: no idea.", "See shop/cart.py:90.", calls(READ)])
async def test_a_stronger_model_takes_over_a_step_that_fails_or_is_unsure(bench, weak):
    shop = bench(lambda r: "Solved." if r.body["model"] == "big" else weak, model={"strong": "big"})
    outcome = await shop.run()
    assert outcome.answer == "Solved." and "taking over" in shop.requests[-1].last
    assert any("big took over from fake" in note for note in outcome.notes)


async def test_a_simple_step_starts_on_the_cheap_model_and_climbs(bench):
    shop = bench(["UNSURE: no.", "UNSURE: no.", "Done."], model={"cheap": "small", "strong": "big"})
    await shop.run(args={"difficulty": "simple"})
    assert [request.body["model"] for request in shop.requests] == ["small", "fake", "big"]


async def test_only_citations_that_the_snapshot_bears_out_are_kept(bench):
    answer = "See `cart.py:1-2`, shop/tax.py:40 and shop/gone.py:3, on localhost:8000 at 12:30."
    outcome = await bench([answer]).run(kind="ask")
    assert outcome.answer == answer
    assert [(c.path, c.start_line, c.end_line) for c in outcome.citations] == [
        ("shop/cart.py", 1, 2)
    ]
    assert outcome.notes[-1].endswith("repository: shop/tax.py:40, shop/gone.py:3")


def busy(numbers):
    def reply(_):
        made = call("write_file", path=f"part{next(numbers)}.txt", content="x\n")
        made.usage = {"prompt_tokens": 3000, "completion_tokens": 1000}
        return made

    return reply


async def test_the_turn_budget_holds_across_parallel_steps_and_keeps_the_partial_patch(bench):
    shop = bench(busy(itertools.count()))
    outcome = await shop.run("One.", "Two.", "Three.", budget={"turns": 7})
    assert (outcome.error.code, len(shop.requests)) == ("budget_exceeded", 7)
    assert "part0.txt" in outcome.patch


@pytest.mark.parametrize("budget", [{"tokens": 13_000}, {"dollars": 0.013}])
async def test_tokens_and_money_run_out_before_they_are_overspent(bench, budget):
    shop = bench(busy(itertools.count()), model={"input_price": 1.0, "output_price": 1.0})
    outcome = await shop.run(budget=budget)
    assert (outcome.error.code, outcome.usage.turns) == ("budget_exceeded", 3)
    assert next(iter(budget)) in outcome.error.message
    assert shop.requests[-1].body["max_tokens"] < 5000


@pytest.mark.parametrize("budget", [{"tokens": 60_000}, {"dollars": 0.06}, {"tokens": 9000}])
async def test_replies_in_flight_together_cannot_pass_the_budget(bench, budget):
    numbers = itertools.count()

    def as_long_as_allowed(request):
        made = call("write_file", path=f"part{next(numbers)}.txt", content="x\n")
        made.usage = {"completion_tokens": request.body.get("max_tokens", 128_000)}
        return made

    shop = bench(as_long_as_allowed, model={"input_price": 1.0, "output_price": 1.0})
    outcome = await shop.run("One.", "Two.", "Three.", "Four.", budget=budget)
    allowed = budget.get("tokens", 60_000)
    assert outcome.error.code == "budget_exceeded"
    assert 0.9 * allowed < outcome.usage.input_tokens + outcome.usage.output_tokens <= allowed


async def test_steps_take_turns_at_a_budget_that_is_enough_for_all(bench):
    shop = bench(lambda _: "Done.")
    outcome = await shop.run("One.", "Two.", "Three.", "Four.", budget={"tokens": 12_000})
    assert (outcome.status, len(shop.requests) >= 4) == ("succeeded", True)
    assert min(request.body["max_tokens"] for request in shop.requests) > 2000


async def test_an_ample_budget_puts_no_limit_on_a_reply(bench):
    shop = bench(["Done."], model={"input_price": 5.0, "output_price": 25.0})
    await shop.run()
    assert "max_tokens" not in shop.requests[0].body


async def test_a_dearer_fallback_is_budgeted_for(bench):
    fallback = {"name": "dear", "input_price": 1.0, "output_price": 100.0}
    shop = bench(["Done."], model={"fallback": fallback})
    await shop.run(budget={"dollars": 0.1})
    assert shop.requests[0].body["max_tokens"] < 1000


async def test_cancel_hangs_up_on_the_model(bench):
    shop = bench([hold := Hold()])
    async with shop.client() as covey:
        goal = await shop.submit(covey)
        await asyncio.to_thread(hold.wait)
        await goal.cancel()
        assert (await goal.result()).status == "cancelled"
    assert await asyncio.to_thread(hold.abandoned.wait, 30)


async def test_after_a_kill_no_logged_turn_is_asked_for_or_charged_again(own_stack, bench):
    hold = Hold()
    shop = bench(
        [say(""), calls(FIX), calls(READ), hold, "Fixed."], model={"api_key": "the-secret"}
    )
    async with shop.client() as covey:
        goal = await shop.submit(covey, budget={"turns": 4})
        await asyncio.to_thread(hold.wait)
        os.kill(own_stack.agents("reasoning")[0]["pid"], signal.SIGKILL)
        outcome = await goal.result()
    assert (outcome.answer, outcome.usage.turns, len(shop.requests)) == ("Fixed.", 4, 5)
    assert shop.requests[4].body == shop.requests[3].body
    assert dispatched(outcome) == [FIX, READ]
    files = (path for path in own_stack.path.rglob("*") if path.is_file())
    assert {f.parent.name for f in files if b"the-secret" in f.read_bytes()} == {"profiles"}
