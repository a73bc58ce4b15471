"""Which agent gets a step, and in what order."""

import pytest

from covey import Agent, Client
from tests.support.plans import marks_in, run, start_toolbox, step, until


@pytest.fixture
async def covey(stack):
    async with Client() as client:
        yield client
    stack.end_processes()


async def test_nesting_works_at_a_concurrency_of_one(stack, covey):
    start_toolbox(stack, "concurrency=1")
    assert (await run(covey, step("a", "countdown", n=4))).steps[0].output == 4
    assert await covey.call("countdown", n=4) == 4


async def test_steps_go_to_the_agent_or_the_labels_that_they_name(stack, covey):
    pids = [start_toolbox(stack, label).pid for label in ("os=linux", "gpu=a100")]
    ids = {card.pid: card.id for card in await covey.agents()}
    linux, gpu = (ids[pid] for pid in pids)
    wishes = [
        {"labels": {"os": "linux"}},
        {"labels": {"gpu": ""}},
        {"agent": linux},
        {"agent": gpu},
    ]
    outcome = await run(
        covey, *(step(f"s{n}", "whoami", options=w) for n, w in enumerate(wishes * 3))
    )
    assert [s.output for s in outcome.steps] == [linux, gpu] * 6


async def test_a_huge_goal_starves_neither_a_small_one_nor_an_urgent_one(stack, covey, tmp_path):
    start_toolbox(stack, "concurrency=1")
    order = tmp_path / "order"

    def plan(count):
        return {"steps": [step(f"s{n}", "hog", marks=order, seconds=0.01) for n in range(count)]}

    huge = await covey.submit(plan=plan(3000))
    await until(lambda: marks_in(order))
    small = await (await covey.submit(plan=plan(2))).result()
    assert small.steps[1].output < 1000
    urgent = await (await covey.submit(plan=plan(20), priority=1)).result()
    places = sorted(s.output for s in urgent.steps)
    assert places[-1] - places[0] < 25
    await huge.cancel()
    assert (await huge.result()).status == "cancelled"


async def test_a_plug_in_can_subscribe_to_events(stack, covey, tmp_path):
    start_toolbox(stack)
    stack.plug_in(f"""
        from pathlib import Path
        from covey import Agent

        agent = Agent("notifier")

        @agent.subscribe("g.*.coordinator.ev.end.*")
        async def ended(goal, fact):
            Path({str(tmp_path)!r}, goal).write_text(fact.outcome.answer)

        agent.run()
    """)
    outcome = await run(covey, step("a", "shout", text="news"))
    await until(
        lambda: (tmp_path / outcome.id).exists() and (tmp_path / outcome.id).read_text() == "NEWS"
    )


def test_a_name_cannot_be_taken_over(stack, covey):
    with pytest.raises(ValueError, match="built-in"):
        Agent("rogue").capability(effect="read", name="run_shell")(lambda: None)
    start_toolbox(stack)
    with pytest.raises(AssertionError, match="exited"):
        start_toolbox(stack, "role=rogue")
