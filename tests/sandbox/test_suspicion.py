"""Products of no known kind: a check is verified only if the edit reached it."""

import shutil
import subprocess
import sys

import pytest

from covey_agents.executor.checkouts.products import MAX_COPIED_ENTRIES
from tests.support.stack import write_files

PYTHON = f"{sys.executable} -S"
EDIT = ("src", "new\n")
BUILD = "tr a-z A-Z < src > out"
FILES = {".gitignore": "out*\ndata/\n_version.py\n*_local.py\n", "src": "old\n", "README.md": "a\n"}


@pytest.fixture
def built(make_repo):
    repo = make_repo(FILES | {"app.py": "import _version, app_local\nVALUE = 1\n", "idle.py": ""})
    ignored = {"out": "OLD\n", "data/rows.csv": "1,2\n", "_version.py": "", "app_local.py": ""}
    write_files(repo, ignored)
    return repo


def doubt_of(outcome):
    assert outcome.status == "succeeded" and not outcome.verified, outcome
    return " ".join(outcome.notes)


async def test_a_check_that_reads_an_old_output_and_not_its_source(sh, built):
    outcome = await sh.steps(built, EDIT, check="grep -q OLD out")
    assert "read the ignored out and did not read src" in doubt_of(outcome)


@pytest.mark.parametrize(
    ("steps", "check"),
    [
        (["echo new > src"], "grep -q OLD out"),
        (["rm src"], "grep -q OLD out"),
        ([EDIT], "grep -q OLD out && rm out"),
        ([EDIT, "cat src"], "grep -q OLD out"),
        ([EDIT, "cp out out2"], "grep -q OLD out2"),
        ([EDIT, BUILD, ("src", "newer\n")], "grep -q NEW out"),
        (["cp src out", EDIT], "grep -q new src && grep -q old out"),
    ],
    ids=["by command", "deleted", "removed", "only shown", "copied", "built early", "also read"],
)
async def test_other_ways_to_pass_on_an_old_output(one_sh, built, steps, check):
    assert "the ignored out" in doubt_of(await one_sh.steps(built, *steps, check=check))


APP = ("app.py", "import _version, app_local\nVALUE = 2\n")
TEST = f"{PYTHON} -c 'import app; assert app.VALUE == 2'"


@pytest.mark.parametrize(
    ("steps", "check"),
    [
        ([EDIT], f"{BUILD}; grep -q NEW out"),
        ([EDIT, BUILD], "grep -q NEW out && cat data/rows.csv"),
        ([EDIT], "true"),
        ([APP, ("README.md", "b\n"), TEST], f"{TEST} && cat data/rows.csv"),
        ([APP, ("idle.py", "pass\n")], TEST),
    ],
    ids=["rebuilt", "built earlier", "not read", "data", "version and settings"],
)
async def test_what_is_still_verified(one_sh, built, steps, check):
    outcome = await one_sh.steps(built, *steps, check=check)
    assert outcome.verified, outcome


async def test_reads_of_a_large_product_are_assumed(sh, built):
    write_files(built, {f"data/{n}": "" for n in range(MAX_COPIED_ENTRIES)})
    outcome = await sh.steps(built, EDIT, check="cat data/1")
    assert "could read the ignored data" in doubt_of(outcome)
    assert (await sh.steps(built, EDIT, check="cat src data/1")).verified


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="needs cc and make")
async def test_an_incremental_build_counts_unless_it_misses_the_edit(one_sh, make_repo):
    repo = make_repo(
        {
            ".gitignore": "prog\n*.o\n",
            "main.c": "int code(void);\nint main(void) { return code(); }\n",
            "code.c": 'int code(void) { return\n#include "code.def"\n; }\n',
            "code.def": "0\n",
            "Makefile": "prog: main.o code.o\n\tcc -o prog main.o code.o\n",
        }
    )
    await one_sh.ok(repo, "true")  # So that the checkout's files are older than the objects.
    subprocess.run(["make", "-s"], cwd=repo, check=True)
    check, edit = "make -s && ./prog", ("main.c", "int main(void) { return 0; }\n")
    assert (await one_sh.steps(repo, edit, "make -s", check=check)).verified
    # The Makefile does not know of this dependency.
    outcome = await one_sh.steps(repo, ("code.def", "7\n"), check=check)
    assert "did not read code.def" in doubt_of(outcome)


async def test_what_setup_built_from_an_earlier_snapshot_is_old_too(one_sh, make_repo):
    repo = make_repo(FILES | {"covey.toml": f'setup = "{BUILD}"\n'})
    assert await one_sh.ok(repo, "cat out") == "OLD\n"
    write_files(repo, {"src": "the user's edit\n"})
    assert "did not read src" in (await one_sh(repo, "cat out"))["reason"]
