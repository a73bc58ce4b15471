"""Plans of plug-in steps, through the public Client."""

import asyncio

import pytest

from covey import CoveyError
from tests.support.plans import marks_in, run, step, until


async def test_outputs_flow_into_later_steps(bus):
    outcome = await run(
        bus,
        step("c", "echo", value={"sum": "${b}", "text": "${a}, ${b} and ${HOME}"}),
        step("a", "shout", text="hi"),
        step("b", "add", numbers=[1, 2]),
        step("d", "shout", text="${b}"),
    )
    assert (outcome.status, outcome.error) == ("succeeded", None)
    outputs = {s.id: s.output for s in outcome.steps}
    assert outputs["c"] == {"sum": 3, "text": "HI, 3 and ${HOME}"}
    assert outputs["d"] == "3"


async def test_independent_steps_run_at_the_same_time(bus, tmp_path):
    gates = [step(n, "gate", marks=tmp_path / "m", until=tmp_path / "no", others=3) for n in "abc"]
    assert (await run(bus, *gates)).status == "succeeded"


async def test_a_failure_skips_only_what_needs_it(bus, tmp_path):
    outcome = await run(
        bus,
        step("bad", "flaky", marks=tmp_path / "m", failures=9),
        step("after", "shout", ["bad"], text="x"),
        step("beside", "shout", text="y"),
    )
    assert [s.status for s in outcome.steps] == ["failed", "skipped", "succeeded"]
    assert (outcome.error.code, outcome.error.message) == ("flaked", "step 'bad': try 1 failed")


async def test_retries_stop_at_the_first_success(bus, tmp_path):
    flaky = step("a", "flaky", options={"retries": 5}, marks=tmp_path / "m", failures=2)
    assert (await run(bus, flaky)).steps[0].output == 3


async def test_retry_resumes_without_redoing_what_succeeded(bus, tmp_path):
    failed = await run(
        bus,
        step("good", "flaky", marks=tmp_path / "good", failures=0),
        step("bad", "flaky", ["good"], marks=tmp_path / "bad", failures=1),
        step("last", "echo", value=["${good}", "${bad}"]),
    )
    outcome = await (await bus.retry(failed.id)).result()
    assert (outcome.id, outcome.status, outcome.steps[2].output) == (failed.id, "succeeded", [1, 2])
    assert (await (await bus.goal(failed.id[:8])).status()).status == "succeeded"
    with pytest.raises(CoveyError, match="nothing to retry"):
        await bus.retry(failed.id)


async def test_a_timeout_ends_the_step_and_its_children(bus, tmp_path):
    child = {"marks": str(tmp_path / "m"), "until": str(tmp_path / "no")}
    outcome = await run(
        bus, step("a", "relay", options={"timeout": 1}, capability="gate", args=child)
    )
    assert outcome.error.code == "timeout"
    await until((tmp_path / "m.cancelled").exists)


@pytest.mark.parametrize("blocking", [False, True])
async def test_a_timeout_ends_a_step_whose_handler_ignores_it(bus, tmp_path, blocking):
    deaf = step("a", "deaf", options={"timeout": 0.1}, until=tmp_path / "go", blocking=blocking)
    outcome = await run(bus, deaf)
    (tmp_path / "go").touch()
    assert outcome.error.code == "timeout"


async def test_cancel_stops_running_and_queued_steps(bus, tmp_path):
    marks = tmp_path / "m"
    gates = [step(f"s{n}", "gate", marks=marks, until=tmp_path / "no") for n in range(300)]
    goal = await bus.submit(plan={"steps": gates})
    await until(lambda: len(marks_in(marks)) == 64)
    await goal.cancel()
    outcome = await goal.result()
    assert (outcome.status, outcome.error.code) == ("cancelled", "cancelled")
    assert (await run(bus, step("a", "shout", text="free"))).answer == "FREE"
    assert len(marks_in(marks)) == 64


async def test_a_cancel_right_after_submit_is_not_missed(bus, tmp_path):
    goal = await bus.submit(plan={"steps": [step("a", "gate", marks=tmp_path / "m", until="no")]})
    await goal.cancel()
    assert (await goal.result()).status == "cancelled"


async def test_the_time_budget_ends_a_goal(bus, tmp_path):
    slow = step("a", "gate", marks=tmp_path / "m", until=tmp_path / "no")
    outcome = await run(bus, slow, budget={"seconds": 0.5})
    assert (outcome.status, outcome.error.code) == ("failed", "budget_exceeded")


async def test_events_tell_the_whole_story_even_afterwards(bus, tmp_path):
    goal = await bus.submit(plan={"steps": [step("a", "shout", text="x")]})
    live = [(event.kind, event.step) async for event in goal.events()]
    assert live == [("goal", None), ("plan", None), ("task", "a"), ("result", "a"), ("end", None)]
    assert [(event.kind, event.step) async for event in goal.events()] == live


async def test_progress_reaches_the_caller(bus, tmp_path):
    args, seen = {"marks": str(tmp_path / "m"), "until": str(tmp_path / "go")}, []
    await bus.invoke("gate", args, lambda p: (seen.append(p.text), (tmp_path / "go").touch()))
    await bus.invoke("last_word", {}, lambda progress: seen.append(progress.text))
    assert seen == ["at the gate", "goodbye"]


async def test_state_can_be_watched(bus, tmp_path):
    gate = step("a", "gate", marks=tmp_path / "m", until=tmp_path / "go")
    goal, seen = await bus.submit(plan={"steps": [gate]}), []
    async for summary in bus.watch(goal.id):
        seen.append((summary.status, summary.steps))
        if summary.steps:
            (tmp_path / "go").touch()
    assert seen[-2:] == [("running", {"a": "running"}), ("succeeded", {"a": "succeeded"})]
    assert goal.id in [summary.id for summary in await bus.goals()]


async def test_racing_updates_lose_no_write(bus):
    racers = [step(f"r{n}", "increment", times=5) for n in range(16)]
    outcome = await run(
        bus, *racers, step("total", "increment", [r["id"] for r in racers], times=0)
    )
    assert outcome.steps[-1].output == 80


@pytest.mark.parametrize(("steps", "size"), [(200, 200_000), (2500, 1)])
async def test_a_log_of_many_pages_is_read_whole(bus, steps, size):
    outcome = await run(bus, *(step(f"s{n}", "big", size=size) for n in range(steps)))
    log = await (await bus.goal(outcome.id)).log()
    assert len(log) == 3 + 2 * steps


async def test_values_too_big_for_a_message_travel_as_blobs(bus):
    outcome = await run(bus, step("a", "big", size=3 << 20), step("b", "shout", text="${a}"))
    assert outcome.steps[1].output == "X" * (3 << 20)
    assert await bus.call("shout", text="y" * (2 << 20)) == "Y" * (2 << 20)


async def test_results_too_big_to_list_together_do_not_fail_the_goal(bus):
    outcome = await run(bus, *(step(name, "big", size=130 << 20) for name in "ab"))
    assert outcome.status == "succeeded" and [s.output for s in outcome.steps] == [None, None]
    assert "too large to list" in outcome.notes[0]


async def test_a_wide_plan_and_many_goals(bus):
    wide = await run(bus, *(step(f"s{n}", "echo", value=n) for n in range(2000)))
    assert [s.output for s in wide.steps] == list(range(2000))
    many = await asyncio.gather(*(run(bus, step("a", "shout", text=f"n{n}")) for n in range(100)))
    assert [outcome.answer for outcome in many] == [f"N{n}" for n in range(100)]


async def test_a_handler_that_hogs_its_loop_keeps_its_lease(bus, tmp_path):
    await run(bus, step("a", "hog", marks=tmp_path / "m", seconds=3))
    await run(bus, step("a", "shout", text="drain what was redelivered"))
    assert len(marks_in(tmp_path / "m")) == 1


@pytest.mark.parametrize(
    ("capability", "args", "code", "words"),
    [
        ("shuot", {}, "unknown_capability", "did you mean 'shout'"),
        ("shout", {}, "invalid_arguments", "needs the argument 'text'"),
        ("shout", {"txet": "a"}, "invalid_arguments", "did you mean 'text'"),
        ("add", {"numbers": ["x"]}, "invalid_arguments", "numbers"),
    ],
)
async def test_bad_calls_are_refused_before_anything_runs(bus, capability, args, code, words):
    for attempt in (bus.call(capability, **args), run(bus, step("a", capability, **args))):
        with pytest.raises(CoveyError, match=words) as refusal:
            await attempt
        assert refusal.value.code == code


@pytest.mark.parametrize(
    ("capability", "words"),
    [
        ("buggy", "ZeroDivision"),
        ("unsendable", "JSON"),
        ("quitter", "exited with 3"),
        ("exhausted", "StopIteration"),
    ],
)
async def test_a_bug_in_a_handler_fails_only_its_call(bus, capability, words):
    outcome = await run(bus, step("a", capability))
    assert outcome.error.code == "internal" and words in outcome.error.message
    with pytest.raises(CoveyError, match=words):
        await bus.call(capability)


@pytest.mark.parametrize(
    "wrong",
    [
        {"goal": None},
        {"check": ["pytest"]},
        {"kind": "query"},
        {"attempts": 0},
        {"priority": "high"},
    ],
)
async def test_an_option_of_the_wrong_kind_is_named(bus, wrong):
    with pytest.raises(CoveyError, match=f" in {next(iter(wrong))}"):
        await bus.submit(plan={"steps": [step("a", "echo")]}, **wrong)


async def test_calls_cannot_nest_without_end(bus):
    assert await bus.call("countdown", n=5) == 5
    assert (await run(bus, step("a", "countdown", n=50))).error.code == "too_large"
