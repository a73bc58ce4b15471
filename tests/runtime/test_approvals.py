"""The policy, as plans, nested calls and standalone calls meet it."""

import pytest

from covey import Client, CoveyError
from covey_protocol.facts import Decision
from tests.support.plans import marks_in, run, step


def direct(marks):
    return step("a", "deploy", marks=marks)


def nested(marks):
    return step("a", "relay", capability="deploy", args={"marks": str(marks)})


async def first_approval(goal):
    async for event in goal.events():
        if event.kind == "question":
            status = await goal.status()
            assert (status.status, status.steps[0].status) == ("waiting", "waiting")
            return status.approvals[0]


@pytest.mark.parametrize("make", [direct, nested])
async def test_with_nobody_to_ask_the_answer_is_no(bus, tmp_path, make):
    outcome = await run(bus, make(tmp_path / "m"))
    assert outcome.error.code == "denied" and "nobody is there" in outcome.error.message
    assert not marks_in(tmp_path / "m")


@pytest.mark.parametrize("make", [direct, nested])
async def test_any_client_can_approve(bus, covey, tmp_path, make):
    goal = await bus.submit(plan={"steps": [make(tmp_path / "m")]}, attended=True)
    approval = await first_approval(goal)
    assert (approval.capability, marks_in(tmp_path / "m")) == ("deploy", [])
    assert covey("approve", goal.id).code == 0
    assert (await goal.result()).steps[0].output == 1
    assert "not waiting" in covey("approve", goal.id).stderr


@pytest.mark.parametrize("make", [direct, nested])
async def test_a_denial_carries_its_reason(bus, covey, tmp_path, make):
    goal = await bus.submit(plan={"steps": [make(tmp_path / "m")]}, attended=True)
    approval = await first_approval(goal)
    assert covey("deny", goal.id, approval.id, "--reason", "not on a Friday").code == 0
    assert "not on a Friday" in (await goal.result()).error.message
    assert not marks_in(tmp_path / "m")


async def test_waiting_for_a_person_does_not_use_up_the_time_budget(bus, covey):
    plan = {"steps": [step("a", "relay", capability="careful", args={})]}
    goal = await bus.submit(plan=plan, attended=True, budget={"seconds": 2})
    await first_approval(goal)
    assert covey("wait", goal.id, "--timeout", "2.5", "--json").json["status"] == "waiting"
    await goal.approve()
    assert (await goal.result()).answer == "approved"


async def test_interactive_mode_asks_for_the_plan_first(bus, tmp_path):
    asked = []

    async def agree(question):
        asked.append(question.capability)
        return Decision(key=question.key, granted=True)

    steps = [direct(tmp_path / "m"), step("b", "shout", text="reads never ask")]
    goal = await bus.submit(plan={"steps": steps}, mode="interactive")
    assert (await goal.attend(agree)).status == "succeeded"
    assert asked == ["plan", "deploy"]


async def test_a_question_cannot_write(bus, tmp_path):
    outcome = await run(bus, nested(tmp_path / "m"), kind="ask", attended=True)
    assert "read-only" in outcome.error.message


async def test_standalone_calls_meet_the_same_policy(bus, tmp_path):
    async def agree(question):
        return Decision(key=question.key, granted=True)

    marks = str(tmp_path / "m")
    with pytest.raises(CoveyError, match="nobody is there"):
        await bus.call("deploy", marks=marks)
    async with Client(approver=agree) as attended:
        assert await attended.call("deploy", marks=marks) == 1
        assert await attended.call("relay", capability="deploy", args={"marks": marks}) == 2
        assert await attended.call("relay", capability="careful", args={}) == "approved"
