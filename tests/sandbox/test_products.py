"""Real projects' ignored files: usable, unchanged in the original, and never stale."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from covey import Client
from covey_agents.executor.checkouts.products import MAX_COPIED_ENTRIES
from covey_protocol.facts import Decision
from tests.support.stack import git, write_files

UNITTEST = "python -m unittest discover -s tests"
PYTHON_PROJECT = {
    ".gitignore": ".venv/\n*.so\n",
    "src/calc/__init__.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "import unittest, calc, helper\n"
    "class Add(unittest.TestCase):\n"
    "    def test(self): self.assertEqual(calc.add(2, 2), helper.FOUR)\n",
}
FIX = ("src/calc/__init__.py", "def add(a, b):\n    return a + b\n")
C_PROJECT = {
    ".gitignore": "prog\n*.o\n",
    "main.c": "int main(void) { return 0; }\n",
    "Makefile": "prog: main.o\n\tcc -o prog main.o\n",
}
BREAK_C = ("main.c", "int main(void) { return 7; }\n")


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {programs}")


def make_venv(folder, monkeypatch, files):
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/python3*/site-packages")
    write_files(site, {"helper.py": "FOUR = 4\n", **files})
    monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    return site


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("where", ["repo0/.venv", "elsewhere"])
async def test_g17_an_editable_install_imports_the_staged_code(
    every_sh, make_repo, monkeypatch, tmp_path, where
):
    repo = make_repo(PYTHON_PROJECT)
    site = make_venv(tmp_path / where, monkeypatch, {"__editable__.calc.pth": f"{repo}/src\n"})
    before = contents(site)
    assert "0 != 4" in (await every_sh(repo, UNITTEST))["stderr"]
    outcome = await every_sh.steps(repo, FIX, check=UNITTEST)
    assert outcome.verified, outcome
    assert outcome.patch.count("diff --git") == 1
    assert contents(site) == before


async def test_g17_a_check_that_imports_an_installed_copy_is_not_verified(
    sh, make_repo, monkeypatch
):
    repo = make_repo(PYTHON_PROJECT | {FIX[0]: FIX[1]})
    installed = {
        "calc/__init__.py": FIX[1],
        "calc-1.dist-info/RECORD": "calc/__init__.py,,\n",
        "calc-1.dist-info/direct_url.json": json.dumps({"url": repo.as_uri(), "dir_info": {}}),
    }
    make_venv(repo / ".venv", monkeypatch, installed)
    outcome = await sh.steps(repo, (FIX[0], "raise SystemExit(1)\n"), UNITTEST, check=UNITTEST)
    assert outcome.steps[1].output["faithful"] is False
    assert not outcome.verified


async def test_bytecode_never_outlives_its_source(sh, make_repo, monkeypatch, tmp_path):
    repo = make_repo({"m.py": "print(1)\n"})
    make_venv(tmp_path / "env", monkeypatch, {})
    # The same size and the same second are all that Python looks at.
    run = "touch -d @2000000000 m.py; python -c 'import m'"
    outcome = await sh.steps(repo, run, ("m.py", "print(2)\n"), f"{run}; sed -i s/2/3/ m.py", run)
    assert [outcome.steps[n].output["stdout"] for n in (0, 2, 3)] == ["1\n", "2\n", "3\n"]


@needs("cc")
async def test_g18_a_compiled_extension_serves_until_its_source_changes(
    sh, make_repo, monkeypatch, tmp_path
):
    source = """#include <Python.h>
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};
        PyMODINIT_FUNC PyInit_fast(void) { return PyModuleDef_Init(&module); }\n"""
    repo = make_repo({".gitignore": "*.so\n", "speed.c": source, "app.py": "import fast\n"})
    build = ["cc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "-o", "fast.so"]
    if subprocess.run([*build, "speed.c"], cwd=repo).returncode:
        pytest.skip("needs Python's headers")
    make_venv(tmp_path / "env", monkeypatch, {})
    edits = [("app.py", "import fast, os\n"), ("speed.c", "broken\n")]
    run = "python app.py"
    steps = (await sh.steps(repo, edits[0], run, edits[1], f"{run} || echo fallback", run)).steps
    assert steps[1].output == {"exit_code": 0, "stdout": "", "stderr": ""}
    assert (steps[3].output["stdout"], steps[3].output["faithful"]) == ("fallback\n", False)
    assert "out of date, so removed: fast.so" in steps[4].error.message
    assert (repo / "fast.so").exists()


@needs("cc", "make")
@pytest.mark.parametrize("check", ["./prog", "make -s && ./prog"])
async def test_a_check_does_not_pass_on_an_older_build(sh, make_repo, check):
    repo = make_repo(C_PROJECT)
    # Built by the goal itself, and then by the user, with a clock that runs ahead.
    assert (await sh.steps(repo, "make", BREAK_C, check)).steps[2].status == "failed"
    subprocess.run(["make", "-s"], cwd=repo, check=True)
    for name in ("prog", "main.o"):
        os.utime(repo / name, (2**32, 2**32))
    assert await sh.ok(repo, check) == ""
    failure = (await sh.steps(repo, BREAK_C, check)).steps[1]
    assert failure.output["exit_code"] == (7 if "make" in check else 127)


@needs("cc", "make")
@pytest.mark.parametrize(
    "edits",
    [
        ["rm n.c"],
        [("n.h", "#define N 2\n"), ("n.c", '#include "n.h"\nint n = N - 1;\n')],
        ["echo CFLAGS = -no-such-flag >> Makefile"],
    ],
    ids=["deleted source", "header", "flags"],
)
async def test_objects_that_make_would_not_rebuild_are_removed(one_sh, make_repo, edits):
    files = {
        "n.h": "#define N 1\n",
        "n.c": '#include "n.h"\nint n = N;\n',
        "main.c": '#include "n.h"\nextern int n;\nint main(void) { return n - N; }\n',
        "Makefile": "prog: main.o n.o\n\tcc -o prog main.o n.o\n",
    }
    repo, check = make_repo(C_PROJECT | files), "make -s && ./prog"
    outcome = await one_sh.steps(repo, check, *edits, check=check)
    assert outcome.error.code == "check_failed", outcome


async def test_a_large_output_folder_is_neither_stale_nor_changed(every_sh, make_repo):
    repo = make_repo({".gitignore": "dist/\n", "src/app.ts": "old"})
    write_files(repo, {f"dist/a/{n}.txt": "" for n in range(MAX_COPIED_ENTRIES + 1)})
    write_files(repo, {"dist/app.js": "old", "dist/a/z/.env": "hush"})
    look = "cat dist/app.js dist/a/z/.env; rm -f dist/a/0.txt; true"
    outcome = await every_sh.steps(repo, look, ("src/app.ts", "new"), look)
    assert [outcome.steps[n].output["stdout"] for n in (0, 2)] == ["old", ""]
    assert (repo / "dist/app.js").exists() and (repo / "dist/a/0.txt").exists()


@needs("node", "npm")
async def test_g18_npm_install_in_one_step_serves_npm_test_in_the_next(every_sh, make_repo):
    def package(name):
        return json.dumps({"name": name, "version": "1.0.0", "scripts": {"test": "node test.js"}})

    repo = make_repo(
        {
            ".gitignore": "node_modules/\n",
            ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
            "package.json": package("app"),
            "test.js": "console.log(require('fresh'), require('old'))",
            "fresh/package.json": package("fresh"),
            "fresh/index.js": "module.exports = 'fresh'",
            "node_modules/old/package.json": package("old"),
            "node_modules/old/index.js": "module.exports = 'old'",
        }
    )
    manifest = json.loads(package("app")) | {"dependencies": {"old": "1.0.0"}}
    write_files(repo, {"package.json": json.dumps(manifest)})
    before = contents(repo / "node_modules")
    outcome = await every_sh.steps(repo, "npm install --install-links ./fresh", "npm test")
    assert outcome.status == "succeeded", outcome.error
    assert outcome.steps[1].output["stdout"].endswith("fresh old\n")
    assert "diff --git a/node_modules" not in outcome.patch
    assert contents(repo / "node_modules") == before
    assert await every_sh.ok(repo, "ls node_modules") == "old\n"


async def test_a_workspace_link_in_a_large_node_modules_leads_to_the_staged_code(
    every_sh, make_repo
):
    repo = make_repo({".gitignore": "node_modules/\n", "packages/own/index.js": "old"})
    write_files(repo, {f"node_modules/big/{n}.js": "dep" for n in range(MAX_COPIED_ENTRIES + 1)})
    (repo / "node_modules/@app").mkdir()
    (repo / "node_modules/@app/own").symlink_to("../../packages/own")
    look = "cat node_modules/big/0.js node_modules/@app/own/index.js"
    outcome = await every_sh.steps(repo, ("packages/own/index.js", "new"), look)
    assert outcome.steps[1].output["stdout"] == "depnew"


async def test_a_failure_that_a_move_causes_is_not_taken_for_an_old_one(one_sh, make_repo):
    repo = make_repo({"web/a": ""})
    write_files(repo, {"web/node_modules/dep": ""})
    move = {"capability": "move_path", "args": {"source": "web", "destination": "ui"}}
    outcome = await one_sh.plan(repo, [{"id": "m", **move}], check="cat web/node_modules/dep")
    assert "it passed before the change" in outcome.error.message


async def test_a_link_to_a_virtualenv_serves_though_git_does_not_ignore_it(
    one_sh, make_repo, tmp_path
):
    repo = make_repo({".gitignore": ".venv/\n"})
    venv.create(tmp_path / "central", symlinks=True)
    (repo / ".venv").symlink_to(tmp_path / "central")
    assert await one_sh.ok(repo, ".venv/bin/python -c 'print(1)'") == "1\n"


async def test_parallel_steps_see_earlier_products_and_their_own_are_joined(sh, repo):
    write_files(repo, {"node_modules/users/index.js": "", "node_modules/gone.js": ""})
    both = "cat out/first; ls node_modules; touch out/{0} node_modules/{0}; sleep 0.5"
    steps = [
        sh.step("first", "mkdir out; echo first > out/first; rm node_modules/gone.js"),
        sh.step("a", both.format("a"), ["first"]),
        sh.step("b", both.format("b"), ["first"]),
        sh.step("last", "echo out/* node_modules/*", ["a", "b"]),
    ]
    outcome = await sh.plan(repo, steps)
    assert all(step.output["stdout"].startswith("first\n") for step in outcome.steps[1:3])
    assert not any("gone" in step.output["stdout"] for step in outcome.steps[1:3])
    assert outcome.steps[3].output["stdout"].split() == [
        *("out/a", "out/b", "out/first"),
        *("node_modules/a", "node_modules/b", "node_modules/users"),
    ]


async def test_a_committed_test_key_is_usable_and_stays_out_of_the_patch(every_sh, make_repo):
    repo = make_repo({"tests/keys/server.key": "for tests\n"})
    outcome = await every_sh.steps(repo, "cat tests/keys/server.key; git status -s", "true")
    assert (outcome.steps[0].output["stdout"], outcome.patch) == ("for tests\n", "")


SETUP = "mkdir -p node_modules; cat deps.lock /proc/sys/kernel/random/uuid > node_modules/made"


@pytest.fixture
def bare_repo(make_repo):
    return make_repo({"covey.toml": f'setup = "{SETUP}"\n', "deps.lock": "v1\n", "a.txt": ""})


async def test_setup_runs_once_per_lockfile(every_sh, bare_repo):
    look = "cat node_modules/made; echo spoilt >> node_modules/made; true"
    first = await every_sh.ok(bare_repo, look)
    write_files(bare_repo, {"a.txt": "changed"})
    assert first.startswith("v1\n") and await every_sh.ok(bare_repo, look) == first
    write_files(bare_repo, {"deps.lock": "v2\n"})
    assert (await every_sh.ok(bare_repo, look)).startswith("v2\n")
    assert not (bare_repo / "node_modules").exists()


async def test_setup_is_skipped_where_the_user_has_dependencies(one_sh, bare_repo):
    write_files(bare_repo, {"node_modules/theirs": ""})
    assert await one_sh.ok(bare_repo, "ls node_modules") == "theirs\n"


async def test_setup_asks_for_the_network_and_a_refusal_is_reported(one_sh, bare_repo):
    steps = [one_sh.step("a", "true"), one_sh.step("b", "cat node_modules/made", ["a"])]
    async with Client(bare_repo) as covey:
        goal = await covey.submit(plan={"steps": steps}, attended=True)
        asked = []

        async def refuse(question):
            asked.append(question.reason)
            return Decision(key=question.key, granted=False, reason="not today")

        outcome = await goal.attend(refuse)
    assert len(asked) == 1 and f"with network: {SETUP}" in asked[0]
    assert "the setup command was not run" in outcome.steps[1].error.message


async def test_a_virtualenv_that_setup_made_imports_the_staged_code(sh, make_repo, monkeypatch):
    setup = (
        "python -m venv --without-pip .venv && cd .venv/lib/*/site-packages && "
        "echo FOUR=4 > helper.py && echo $OLDPWD/src > calc.pth"
    )
    repo = make_repo(PYTHON_PROJECT | {"covey.toml": f'setup = "{setup}"\n'})
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    outcome = await sh.steps(repo, FIX, check=f".venv/bin/{UNITTEST}")
    assert outcome.verified, outcome


async def test_a_failed_setup_is_named_in_the_result(one_sh, make_repo):
    repo = make_repo({"covey.toml": 'setup = "echo no registry >&2; exit 4"\n'})
    result = await one_sh(repo, "true")
    assert "it had no network" in result["setup"] and "with 4: no registry" in result["setup"]


async def test_a_repository_with_an_awkward_path_in_the_home_folder(sh, tmp_path, monkeypatch):
    repo = tmp_path / "my app, v:2 é"
    write_files(repo, {"node_modules/a": "dep ", "local/b": "own", "local/.env": "hush", "c": ""})
    git(repo, "init", "-q")
    write_files(repo, {".git/info/exclude": "local/"})
    monkeypatch.setenv("HOME", str(tmp_path))
    async with Client(repo) as covey:
        result = await covey.invoke("run_shell", {"command": "cat node_modules/a local/*"})
    assert (result.output["stdout"], result.tree) == ("dep own", None)
