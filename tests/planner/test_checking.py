import itertools
import json
import os
import re
import shutil
import sys
import venv
from pathlib import Path

import pytest

from tests.support.model_server import call

TESTS = """\
import unittest

from calc import add, half


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_half(self):
        self.assertEqual(half(4), 2)
"""
CALC = "def add(a, b):\n    return a - b\n\n\ndef half(n):\n    return n / 2\n"
# Loading the plug-ins of Covey's own environment would take most of each test's time.
QUICK = {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload --assert=plain\n"}
FILES = QUICK | {"calc.py": CALC, "test_calc.py": TESTS}
UNITTEST = "python3 -m unittest"


def edit(old, new, path="calc.py"):
    return call("edit_file", path=path, old=old, new=new)


FIX, BREAK, MEND = edit("a - b", "a + b"), edit("n / 2", "n / 3"), edit("n / 3", "n / 2")
HARMLESS = edit("def half", "# Halves.\ndef half")


@pytest.fixture(autouse=True)
def _with_pytest(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def noted(outcome, text):
    return any(text in note for note in outcome.notes)


async def test_the_projects_tests_are_found_and_verify_a_fix(run, make_repo):
    outcome = await run(make_repo(FILES), "Fix add", [FIX, "Done."])
    assert outcome.verified and noted(outcome, "pytest") and "pytest" in run.requests[0].text


@pytest.mark.parametrize("check", [None, UNITTEST])
async def test_a_new_failure_is_fed_back(run, make_repo, check):
    script = [FIX, BREAK, "Done.", MEND, "Mended."]
    outcome = await run(make_repo(FILES), "Fix add", script, check=check)
    assert outcome.verified and outcome.answer == "Mended."
    assert re.search("new failures: .*test_half", run.requests[3].text)


async def test_a_model_that_gives_up_on_a_new_failure_leaves_the_checks_error(run, make_repo):
    script = [FIX, BREAK, "Done.", *["I cannot fix that."] * 2]
    outcome = await run(make_repo(FILES), "Fix add", script)
    assert outcome.error.code == "check_failed" and noted(outcome, "cannot make the change")


async def test_old_failures_of_found_tests_are_reported_and_fail_nothing(run, make_repo):
    outcome = await run(make_repo(FILES), "Comment half", [HARMLESS, "Done."])
    assert (outcome.status, outcome.verified) == ("succeeded", False)
    assert noted(outcome, "only 1 that failed before the change (test_calc.py::Calc::test_add)")


async def test_old_failures_still_fail_the_users_check(run, make_repo):
    outcome = await run(make_repo(FILES), "Comment half", [HARMLESS, "Done."], check=UNITTEST)
    assert (outcome.error.code, outcome.verified, len(run.requests)) == ("check_failed", False, 2)
    assert outcome.error.details["exit_code"] == 1 and outcome.error.details["new_failures"] == []


async def test_a_claim_of_success_without_a_change_is_checked(run, make_repo):
    outcome = await run(make_repo(FILES), "Fix add", lambda _: "All pass!", check=UNITTEST)
    assert (outcome.error.code, outcome.verified, len(run.requests)) == ("check_failed", False, 2)


async def test_replanning_is_bounded(run, make_repo):
    numbers = itertools.count()

    def model(request):
        return "Done." if request.turn else call("write_file", path=f"{next(numbers)}", content="")

    outcome = await run(make_repo(FILES), "Fix add", model, check="false")
    assert outcome.error.code == "check_failed" and len(outcome.steps) == 3


def test_a_failed_check_is_not_applied_and_names_what_was_withheld(covey, make_repo):
    repo = make_repo(FILES | {".env": "KEY=1\n"}, commit=False)
    ran = covey("run", "rename half to halve", "--check", "cat .env", "--yes", "--json", cwd=repo)
    assert (ran.code, ran.json["error"]["code"], ran.json["applied"]) == (1, "check_failed", False)
    assert "withheld from it: .env" in ran.stderr and (repo / "calc.py").read_text() == CALC


async def test_a_patch_that_changes_its_judges_says_so(run, make_repo):
    weaken = edit("3), 5", "3), -1", "test_calc.py")
    outcome = await run(make_repo(FILES), "Fix add", [weaken, "Done."], check=UNITTEST)
    assert noted(outcome, "changes tests that judge it: test_calc.py")


async def test_a_check_that_edits_the_tree_verifies_nothing(run, make_repo):
    repo, goal = make_repo(FILES), "rename half to halve"
    outcome = await run(repo, goal, check=f"sed -i 's/a - b/a + b/' calc.py && {UNITTEST}")
    assert not outcome.verified and "a + b" not in outcome.patch
    assert (await run(repo, goal, check="echo ok > report.txt")).verified


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"gradlew": "not executable"}, "cannot run here"),
        (QUICK | {"test_none.py": "x = 1\n"}, "found no tests"),
        (QUICK | {"test_a.py": "import pytest\ndef test(): pytest.skip()\n"}, "found no tests"),
    ],
)
async def test_tests_that_cannot_run_fail_no_change(run, make_repo, files, note):
    outcome = await run(make_repo({"calc.py": CALC} | files), "Fix add", [FIX, "Done."])
    assert (outcome.status, outcome.verified) == ("succeeded", False) and noted(outcome, note)


GARBLE = call("write_file", path="a.js", content="syntax error here (((\n")


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": json.dumps({"scripts": {"test": 'echo "none; yet" && exit 0'}})},
        {"Makefile": "test:\n\t@echo no tests\n"},
        FILES | {"calc.py": CALC.replace("a - b", "a + b")},
    ],
    ids=["idle script", "idle target", "another language"],
)
async def test_found_tests_that_say_nothing_of_a_change_do_not_verify(run, make_repo, files):
    outcome = await run(make_repo(files | {"a.js": "f();\ng();\n"}), "Fix f", [GARBLE, "Done."])
    assert (outcome.status, outcome.verified) == ("succeeded", False)
    assert noted(outcome, "a.js no longer parses: line 1")
    assert "Replaced a.js (1 line; it had 2)" in run.requests[1].last


async def test_a_change_in_two_languages_says_which_went_untested(run, make_repo):
    script = [FIX, call("write_file", path="a.js", content="f();\n"), "Done."]
    outcome = await run(make_repo(FILES), "Fix add", script)
    assert outcome.verified and noted(outcome, "another language than a.js")


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
async def test_the_runner_for_the_changed_language_goes_first(run, make_repo):
    repo = make_repo(FILES | {"a.js": "f();\n", "Makefile": "test:\n\tgrep -q g a.js\n"})
    outcome = await run(repo, "Fix f", [edit("f", "g", "a.js"), "Done."])
    assert outcome.verified and noted(outcome, "make test")


@pytest.mark.parametrize(("count", "lines"), [(101, 1), (3, 15_000)])
async def test_a_large_suite_is_narrowed_to_the_affected_tests(run, make_repo, count, lines):
    others = {f"test_other{n}.py": "raise SystemExit(9)\n" * lines for n in range(count)}
    files = QUICK | others | {"calc.py": CALC, "test_sums.py": TESTS}
    outcome = await run(make_repo(files), "Fix add", [FIX, "Done."])
    assert outcome.verified and noted(outcome, " ./test_sums.py`")


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
async def test_a_node_projects_tests_are_found_and_compared(run, make_repo):
    files = {
        "package.json": json.dumps({"scripts": {"test": "node --test"}}),
        "n.js": "module.exports = 1;\n",
        "n.test.js": "const test = require('node:test'), assert = require('node:assert');\n"
        "test('old', () => assert(false));\ntest('one', () => assert(require('./n') == 1));\n",
    }
    outcome = await run(make_repo(files), "Raise n", [edit("1", "2", "n.js"), "Done.", "No."])
    assert outcome.error.details["new_failures"] == ["one"]
    assert outcome.error.details["old_failures"] == ["old"]


async def test_the_best_verified_attempt_is_kept(run, make_repo):
    cheat = edit("3), 5", "3), -1", "test_calc.py")
    tries = {"1": BREAK, "2": cheat, "3": edit("a - b", "sum([a, b, 0, 0])"), "4": FIX}

    def model(request):
        return "Done." if request.turn else tries[re.search(r"attempt (\d)", request.text)[1]]

    outcome = await run(make_repo(FILES), "Fix add", model, check=UNITTEST, attempts=4)
    assert outcome.verified and noted(outcome, "Kept attempt 4 of 4; 3 passed")
    assert "+    return a + b" in outcome.patch and outcome.patch.count("+++") == 1


async def test_without_pytest_the_next_runner_is_tried(run, make_repo):
    repo = make_repo(FILES | {".gitignore": ".venv/\n"})
    venv.create(repo / ".venv", symlinks=True)
    outcome = await run(repo, "Fix add", [FIX, "Done."])
    assert outcome.verified and noted(outcome, ".venv/bin/python -m unittest discover")


async def test_a_test_that_speaks_of_a_missing_runner_has_still_run(run, make_repo):
    inner = "def test_inner():\n    raise ImportError('No module named pytest')\n"
    outcome = await run(make_repo(FILES | {"test_inner.py": inner}), "Fix add", [FIX, "Done."])
    assert noted(outcome, "only 1 that failed before the change (test_inner.py::test_inner)")


async def test_tests_inside_a_package_are_found(run, make_repo):
    files = {"setup.py": "", "calc.py": CALC, "shop/sums/tests/test_calc.py": TESTS}
    assert (await run(make_repo(files), "Fix add", [FIX, "Done."])).verified


async def test_djangos_gis_tests_are_left_out_of_a_narrowed_run(run, make_repo):
    files = {f"tests/other/test_{n}.py": "" for n in range(101)} | {
        "calc.py": CALC,
        "django/__init__.py": "",
        "tests/runtests.py": "import sys\nsys.exit('gis_tests' in str(sys.argv))\n",
        "tests/sums/test_calc.py": TESTS,
        "tests/gis_tests/test_calc.py": TESTS,
    }
    outcome = await run(make_repo(files), "Fix add", [FIX, "Done."])
    assert outcome.verified and noted(outcome, " sums.test_calc`")
