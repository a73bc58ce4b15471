import json
import os
import pty
import subprocess

import pytest

from covey import Client
from covey_agents.workspace.collect import collect_store
from tests.support.stack import COVEY, git, write_files
from tests.support.trees import age, edit, in_order, refused, shell, write

LINES = "".join(f"line {n}\n" for n in range(30))
TITLE = "\x1b]0;owned\x07"
PLAN = in_order(edit("a", "line 3\n", "three\n"), edit("a", "line 25", "late"), write("b", TITLE))


@pytest.fixture
def root(make_repo, tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(PLAN))
    return make_repo({"a": LINES})


def on_terminal(root, *args, typed=""):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([*COVEY, *args], cwd=root, env=env, **streams) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        screen = b""
        try:
            while chunk := os.read(ours, 4096):
                screen += chunk
        except OSError:  # How Linux says that the other end has closed.
            pass
    os.close(ours)
    assert process.returncode == 0, screen
    return screen.decode()


def test_diff_apply_and_undo(covey, root, make_repo):
    outcome = covey("run", "--plan", "../plan.json", "--json", cwd=root).json
    goal = outcome["id"]
    assert not outcome["applied"]
    assert covey("diff", goal).stdout == outcome["patch"]
    assert covey("diff", goal, "--stat").stdout.endswith("2 files changed, +3 -2\n")
    screen = on_terminal(root, "diff", goal)
    assert "\x1b[32m+three" in screen
    assert TITLE not in screen

    elsewhere = covey("apply", goal, "--repo", make_repo({"a": LINES}))
    assert (elsewhere.code, f"belongs to {root}" in elsewhere.stderr) == (2, True)
    assert covey("apply", goal, "--branch", "fix").code == 0
    assert git(root, "status", "--short") == ""
    assert git(root, "show", "fix:b") == TITLE

    assert covey("apply", goal[:6], "--only", "a:2", "--json").json["files"] == ["a"]
    assert (root / "a").read_text() == LINES.replace("line 25", "late")
    assert covey("undo", goal).code == 0
    write_files(root, {"b": "mine"})
    clash = covey("apply", goal, "--json")
    assert (clash.code, clash.json["error"]["details"]) == (1, ["b"])
    assert git(root, "status", "--short") == "?? b\n"


def test_a_change_to_utf16_text_is_shown_and_a_folder_that_stays_is_named(covey, root):
    write_files(root, {"w.ps1": "old\r\n".encode("utf-16"), "conf/a": "", "conf/.env": ""})
    plan = in_order(edit("w.ps1", "old", "new"), ("delete_path", {"path": "conf"}))
    (root.parent / "plan.json").write_text(json.dumps(plan))
    goal = covey("run", "--plan", "../plan.json", "--json", cwd=root).json["id"]
    assert "\x1b[32m+new" in on_terminal(root, "diff", goal)
    assert "stay in conf/" in covey("apply", goal).stderr


def test_a_move_goes_by_its_old_name_too_and_is_undone_in_a_renamed_repository(covey, root):
    plan = in_order(("move_path", {"source": "a", "destination": "c"}), write("b", ""))
    (root.parent / "plan.json").write_text(json.dumps(plan))
    goal = covey("run", "--plan", "../plan.json", "--json", cwd=root).json["id"]
    assert covey("apply", goal, "--only", "a", "--json").json["files"] == ["a", "c"]
    renamed = root.rename(root.with_name("renamed"))
    assert covey("undo", goal, "--repo", renamed).code == 0
    assert git(renamed, "status", "--short") == ""


def test_yes_applies_only_what_passed_its_check(covey, root):
    failed = covey("run", "--plan", "../plan.json", "--check", "false", "-y", "--json", cwd=root)
    assert (failed.code, failed.json["applied"], git(root, "status", "--short")) == (1, False, "")
    passed = covey("run", "--plan", "../plan.json", "--yes", "--json", cwd=root)
    assert (passed.code, passed.json["applied"], (root / "b").read_text()) == (0, True, TITLE)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("\n", ""),
        ("y\n", "2\t2\ta\n1\t0\tb\n"),
        ("f\nn\ny\n", "1\t0\tb\n"),
        ("?\nh\ny\nn\nn\n", "1\t1\ta\n"),
    ],
)
def test_a_terminal_gets_the_review(stack, root, typed, expected):
    screen = on_terminal(root, "run", "--plan", "../plan.json", typed=typed)
    assert "2 files changed" in screen
    assert TITLE not in screen
    git(root, "add", "-A")
    assert git(root, "diff", "--cached", "--numstat") == expected


def test_gc_keeps_an_unapplied_patch_until_asked(own_stack, root):
    goal = own_stack("run", "--plan", "../plan.json", "--json", cwd=root).json["id"]
    assert own_stack("gc", "--now", "--json").json["unapplied"] == [goal]
    assert "+three" in own_stack("diff", goal).stdout
    assert own_stack("gc", "--discard", "nothing").code == 2
    assert own_stack("gc", "--now", "--discard", goal[:6], "--json").json["unapplied"] == []
    assert "no longer in the store" in own_stack("apply", goal).stderr
    assert own_stack("run", "--plan", "../plan.json", "--yes", cwd=root).code == 0


async def test_what_needs_a_collected_snapshot_says_so(own_stack, root):
    async with Client(root) as covey:
        partial = await covey.submit(
            plan=in_order(write("b", "1"), write("c", "2"), shell("false"))
        )
        write_files(root, {"later": ""})
        goal = await covey.submit(plan=in_order(shell("false")))
        await goal.result()
        await partial.result()
        store = covey.trees.store
        age(store, 2)
        collect_store(store)
        with refused("not_found", "collected"):
            await covey.call("grep", pattern="line")
        for each in (goal, partial):
            with refused("not_found", "start a new goal"):
                await covey.retry(each.id)
        assert await partial.apply() == ["b", "c"]


def test_a_check_can_use_test_keys_and_a_failed_one_names_what_was_withheld(covey, root):
    write_files(root, {"tests/tls.key": "key"})
    git(root, "add", "-A")
    write_files(root, {".env": "TOKEN=hunter2"})
    check = "cat tests/tls.key && echo ' was read' && cat .env"
    failed = covey("run", "--plan", "../plan.json", "--check", check, "--json", cwd=root)
    assert "key was read" in failed.stderr
    assert "hunter2" not in failed.stdout + failed.stderr
    said = " ".join([failed.json["error"]["message"], *failed.json["notes"]]).replace(check, "")
    assert ".env" in said.lower().partition("withheld")[2], said
