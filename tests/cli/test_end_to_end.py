"""Whole goals, as a user runs them."""

import os
import signal
import subprocess
import sys
import venv

import pytest

from tests.support.model_server import Hold, ModelServer, call, failure
from tests.support.stack import COVEY, git, wait_for

SHOP = {
    "shop/__init__.py": "",
    "shop/prices.py": (
        'def total(prices):\n    """Add up the prices in a basket."""\n    return -sum(prices)\n'
    ),
    "shop/checkout.py": (
        "from shop.prices import total\n\n\ndef pay(basket):\n    return total(basket)\n"
    ),
    "check.py": "from shop.checkout import pay\n\nassert abs(pay([1, 2])) == 3\n",
}
CHECK = f"{sys.executable} -c 'from shop.checkout import pay; assert pay([1, 2]) == 3'"
FIX = call("edit_file", path="shop/prices.py", old="-sum", new="sum")
FIELDS = {"id", "status", "answer", "citations", "patch", "applied", "verified", "steps", "error"}


def test_a_question_without_a_model(covey, make_repo):
    outcome = covey("ask", "where are basket prices added up?", "--json", cwd=make_repo(SHOP)).json
    assert outcome.keys() >= FIELDS
    assert outcome["citations"][0] == {"path": "shop/prices.py", "start_line": 1, "end_line": 3}
    assert "return -sum(prices)" in outcome["answer"] and "shop/checkout.py:5" in outcome["answer"]
    assert (outcome["status"], outcome["patch"], outcome["error"]) == ("succeeded", "", None)


def test_a_rename_is_checked_offered_applied_and_undone(covey, make_repo):
    repo = make_repo(SHOP)
    check = f"{sys.executable} check.py"
    outcome = covey(
        "run", "rename total to amount", "--check", check, "--json", cwd=repo / "shop"
    ).json
    assert (outcome["verified"], outcome["applied"]) == (True, False)
    assert git(repo, "status", "--porcelain") == ""
    patch = covey("diff", outcome["id"]).stdout
    assert patch == outcome["patch"]
    subprocess.run(["git", "apply", "--check"], input=patch, text=True, cwd=repo, check=True)

    assert covey("apply", outcome["id"], cwd=repo).code == 0
    assert (repo / "shop/checkout.py").read_text() == SHOP["shop/checkout.py"].replace(
        "total", "amount"
    )
    assert covey("show", outcome["id"], "--json").json["applied"]
    assert covey("undo", outcome["id"], cwd=repo).code == 0
    assert git(repo, "status", "--porcelain") == ""


def test_continue_tells_an_id_from_the_first_word_of_the_goal(covey, make_repo):
    repo = make_repo(SHOP)
    first = covey("run", "rename total to amount", "--json", cwd=repo).json["id"]
    for named in ([], [first]):
        words = ["rename", "pay", "to", "settle"]
        patch = covey("run", "--json", "--continue", *named, *words, cwd=repo).json["patch"]
        assert "+def amount" in patch and "+def settle" in patch
    asked = covey("ask", "--json", "--continue", "add", "up", "prices", "where?", cwd=repo).json
    assert asked["citations"][0]["path"] == "shop/prices.py"


def test_a_printed_plan_runs_as_it_is(covey, make_repo):
    repo = make_repo(SHOP)
    plan = covey("plan", "rename total to amount", cwd=repo).stdout
    assert covey("run", "--plan", "-", "--yes", "--json", cwd=repo, input=plan).json["applied"]
    assert "def amount" in (repo / "shop/prices.py").read_text()


def test_yes_does_not_apply_a_patch_whose_check_failed(covey, make_repo):
    repo = make_repo(SHOP)
    done = covey("run", "rename total to amount", "--check", CHECK, "--yes", "--json", cwd=repo)
    assert (done.code, done.json["error"]["code"], done.json["applied"]) == (
        1,
        "check_failed",
        False,
    )
    assert done.json["patch"] and git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("victim", ["coordinator", "reasoning"])
def test_no_logged_turn_is_paid_for_again_after_a_kill(own_stack, make_repo, victim):
    hold = Hold(call("run_shell", command=CHECK))
    script = [call("read_file", path="shop/prices.py"), FIX, hold, "Dropped the minus sign."]
    with ModelServer(lambda request: script[request.turn]) as model:
        args = ["run", "fix the total", "--no-plan", "--check", CHECK, "--detach", "--json"]
        goal = own_stack(*args, cwd=make_repo(SHOP), env=model.env).json
        hold.wait()
        os.kill(own_stack.agents(victim)[0]["pid"], signal.SIGKILL)
        hold.release()
        outcome = own_stack("wait", goal["id"], "--json").json
    assert (outcome["status"], outcome["verified"]) == ("succeeded", True)
    assert [c["name"] for c in outcome["steps"][0]["calls"]] == [
        "read_file",
        "edit_file",
        "run_shell",
    ]
    # Only the turn that was under way when its agent died is asked for twice.
    turns = [0, 1, 2, 2, 3] if victim == "reasoning" else [0, 1, 2, 3]
    assert [request.turn for request in model.requests] == turns


def test_two_shells_share_a_stack_and_each_goal_gets_its_own(covey, make_repo, tmp_path):
    def script(request):
        return request.last if request.turn else call("run_shell", command="which-venv; cat name")

    with ModelServer(script) as first, ModelServer(script) as second:
        goals = {}
        for name, model in (("first", first), ("second", second)):
            (tools := tmp_path / name / "bin").mkdir(parents=True)
            (tools / "which-venv").write_text('#!/bin/sh\necho "$VIRTUAL_ENV"\n')
            (tools / "which-venv").chmod(0o755)
            shell = {"VIRTUAL_ENV": str(tools.parent), "PATH": f"{tools}:{os.environ['PATH']}"}
            shell |= model.env | {"COVEY_MODEL": f"{name}-model"}
            repo = make_repo({"name": f"{name}-repo"})
            goals[name] = covey(
                "run", "look", "--no-plan", "--detach", "--json", cwd=repo, env=shell
            )
        for name, model in (("first", first), ("second", second)):
            answer = covey("wait", goals[name].json["id"], "--json").json["answer"]
            assert f"{tmp_path / name}\n{name}-repo" in answer
            assert {request.body["model"] for request in model.requests} == {f"{name}-model"}


def test_ctrl_c_cancels_the_goal_and_keeps_its_work(covey, make_repo):
    with ModelServer([FIX, hold := Hold("never")]) as model:
        command = [*COVEY, "run", "fix the total", "--no-plan", "--repo", make_repo(SHOP)]
        run = covey.spawn(
            *command, env=model.env, stderr=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True
        )
        hold.wait()
        run.send_signal(signal.SIGINT)
        assert "kept as a patch" in run.communicate()[1] and run.returncode == 1
        wait_for(lambda: hold.abandoned)
    latest = covey("goals", "--json").json[0]
    assert latest["status"] == "cancelled"
    assert "+    return sum(prices)" in covey("diff", latest["id"]).stdout


def test_wait_says_when_the_goal_is_waiting_for_the_user(covey, make_repo):
    args = ["run", "rename total to amount", "--mode", "interactive", "--detach"]
    goal = covey(*args, cwd=make_repo(SHOP)).stdout.strip()
    wait = covey.spawn(*COVEY, "wait", goal, stderr=subprocess.PIPE, text=True)
    assert wait.stderr.readline().startswith("Waiting for approval of a plan of 1 step")
    assert covey("deny", goal, "--reason", "not today").code == 0
    assert "not today" in wait.communicate()[1] and wait.returncode == 1


def test_doctor(covey, make_repo):
    report = covey("doctor", "--json", cwd=make_repo(SHOP)).json
    statuses = {check["name"]: check["status"] for check in report["checks"]}
    assert report["ok"] and (statuses["bus"], statuses["model"]) == ("ok", "warning")


def test_a_failed_check_stays_the_cause_when_the_next_try_never_starts(covey, make_repo):
    wrong = call("edit_file", path="shop/prices.py", old="-sum", new="max")
    with ModelServer([wrong, "Done.", failure(400, "go away")]) as model:
        args = ["run", "fix the total", "--no-plan", "--check", CHECK, "--json"]
        outcome = covey(*args, cwd=make_repo(SHOP), env=model.env).json
    assert outcome["error"]["code"] == "check_failed"
    assert any("go away" in note for note in outcome["notes"])


def test_a_check_may_name_a_virtualenv_that_is_not_active_but_a_model_may_not(
    covey, make_repo, tmp_path
):
    mine, other = (tmp_path / name / "bin/python" for name in ("mine", "other"))
    for python in (mine, other):
        venv.create(python.parents[1], symlinks=True)
    script = [call("run_shell", command=f"{mine} -V; {other} -V"), FIX, "Done."]
    with ModelServer(script) as model:
        args = ["run", "fix the total", "--no-plan", "--check", f"{mine} check.py", "--json"]
        assert covey(*args, cwd=make_repo(SHOP), env=model.env).json["verified"]
    assert "Python 3" in model.requests[1].last
    assert f"{other}: No such file" in model.requests[1].last
