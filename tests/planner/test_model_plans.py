import json
import re

import pytest

from tests.support.model_server import ModelServer, call, failure

FILES = {"app.py": "def total():\n    return 1\n"}
COMPLEX = "Add an importer, add an exporter, and replace the total"


def plan(*steps, criteria=()):
    return json.dumps({"goal": "g", "criteria": list(criteria), "steps": list(steps)})


def step(name, *needs):
    return {"id": name, "task": f"TASK-{name}", "needs": list(needs)}


def finding(status):
    return json.dumps({"criteria": [{"number": 1, "reason": "it is absent", "status": status}]})


def write(name):
    return call("write_file", path=f"{name}.txt", content=name)


@pytest.mark.parametrize(
    ("goal", "options"),
    [("Fix total in ${work}", {}), (COMPLEX, {"no_plan": True}), (COMPLEX, {"kind": "ask"})],
)
async def test_no_turn_is_spent_on_planning_a_single_step(run, make_repo, goal, options):
    outcome = await run(make_repo(FILES), goal, ["Done."], **options)
    assert (outcome.status, len(outcome.steps), len(run.requests)) == ("succeeded", 1, 1)


async def test_a_question_gets_no_tool_that_writes(run, make_repo):
    await run(make_repo(FILES), "Why is the total 1?", ["It says so."])
    assert "read_file" in run.requests[0].tools and "write_file" not in run.requests[0].tools


async def test_a_complex_goal_is_planned_run_and_judged(run, make_repo):
    drafted = plan(step("a"), step("b", "a"), criteria=["b.txt exists"])
    script = [drafted, write("a"), "Did a.", write("b"), "Did b.", finding("met")]
    outcome = await run(make_repo(FILES), COMPLEX, script)
    assert outcome.status == "succeeded" and not outcome.verified and not outcome.notes
    assert [(each.id, each.needs) for each in outcome.steps] == [("a", []), ("b", ["a"])]
    assert "app.py:1-2" in run.requests[0].text and "Map of the" in run.requests[0].text
    assert "b.txt exists" in run.requests[-1].text and "+++ b/b.txt" in run.requests[-1].text


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (plan(step("a", "b"), step("b", "a")), "cycle"),
        (plan({"id": "a", "capability": "edit_fil"}), "did you mean 'edit_file'"),
        (plan({"id": "a", "capability": "edit_file", "args": {"path": "x"}}), "needs the argument"),
        ('{"steps": 3}', "wrong shape"),
    ],
)
async def test_a_bad_plan_is_repaired(run, make_repo, bad, told):
    outcome = await run(make_repo(FILES), COMPLEX, [bad, plan(step("good")), "Done."])
    assert [each.id for each in outcome.steps] == ["good"] and told in run.requests[1].text


@pytest.mark.parametrize("replies", [["Sure, I would begin."], [plan(), plan()], [failure(400)]])
async def test_without_a_usable_plan_the_goal_is_one_step(run, make_repo, replies):
    outcome = await run(make_repo(FILES), COMPLEX, [*replies, write("a"), "Done.", "Looks good!"])
    assert outcome.status == "succeeded" and [each.id for each in outcome.steps] == ["work"]
    assert "no usable plan" in outcome.notes[0] and "heuristic" in outcome.notes[1]


async def test_a_bad_key_ends_planning_at_once(run, make_repo):
    outcome = await run(make_repo(FILES), COMPLEX, lambda _: failure(401))
    assert (outcome.error.code, len(run.requests)) == ("provider_auth", 1)


async def test_an_unmet_criterion_is_fed_back(run, make_repo):
    first = [plan(step("a"), criteria=["b.txt exists"]), write("a"), "Done.", finding("unmet")]
    outcome = await run(make_repo(FILES), COMPLEX, [*first, write("b"), "Done.", finding("met")])
    assert outcome.status == "succeeded" and "it is absent" in run.requests[4].text
    assert "a.txt" in outcome.patch and "b.txt" in outcome.patch


async def test_a_failed_step_is_replaced_and_finished_ones_are_kept(run, make_repo):
    edit = {"path": "app.py", "old": "absent", "new": "2"}
    broken = {"id": "b", "capability": "edit_file", "args": edit, "needs": ["a"]}
    drafted = plan(step("a"), broken, {"id": "c", "task": "Follow ${a}", "needs": ["b"]})
    script = [drafted, write("a"), "REPORT-A", write("b"), "Did b.", write("c"), "Did c."]
    outcome = await run(make_repo(FILES), COMPLEX, script)
    assert [(each.id, each.status) for each in outcome.steps if each.revision] == [
        ("b", "succeeded"),
        ("c", "succeeded"),
    ]
    assert "An earlier try failed" in run.requests[3].text and "REPORT-A" in run.requests[5].text
    assert outcome.patch.count("+++") == 3


async def test_a_conflict_is_handed_to_a_step_that_resolves_it(run, make_repo):
    def writing(name):
        args = {"path": "same.txt", "content": f"{name}\n"}
        return {"id": name, "capability": "write_file", "args": args}

    both = call("write_file", path="same.txt", content="a\nb\n")
    outcome = await run(
        make_repo(FILES), COMPLEX, [plan(writing("a"), writing("b")), both, "Done."]
    )
    assert outcome.status == "succeeded" and "+a\n+b\n" in outcome.patch
    assert "same lines of same.txt" in run.requests[1].text


def test_a_models_plan_is_saved_and_run_without_more_planning(covey, make_repo):
    repo, task = make_repo(FILES), "no\n  after ${a}: $HOME"
    drafted = plan(step("a"), {"id": "b", "task": task}, criteria=["1.10"])
    with ModelServer([drafted, "REPORT", "Done."]) as model:
        printed = covey("plan", COMPLEX, cwd=repo, env=model.env).stdout
        outcome = covey("run", "--plan", "-", "--json", cwd=repo, env=model.env, input=printed).json
    assert (outcome["status"], len(model.requests)) == ("succeeded", 3)
    assert re.search(r"no\n  after .*REPORT.*: \$HOME", model.requests[2].text)
