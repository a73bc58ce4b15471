"""What a command changes becomes a tree, and the next command finds exactly its own tree."""

import os
import random
import stat

import pytest

from covey import Client
from covey_agents.executor.checkouts.collect import collect
from tests.support.stack import git, write_files

LISTING = r"find . -path ./.git -prune -o -type d -printf '%p/\n' -o -printf '%p %m %s %l\n' | sort"


async def test_changes_enter_the_patch_and_residue_does_not(one_sh, make_repo):
    repo = make_repo({"a.txt": "a\n", "b.txt": "b\n", "run.sh": "true\n"})
    script = """echo more >> a.txt; rm b.txt; chmod +x run.sh; ln -s a.txt link; mkfifo pipe
        mkdir -p new/__pycache__ .pytest_cache node_modules/x env nested/.git own
        touch new/kept.py new/__pycache__/k.pyc .pytest_cache/v node_modules/x/i.js env/pyvenv.cfg
        touch nested/.git/HEAD .coverage own/file; echo '*' > own/.gitignore; echo KEY=1 > .env"""
    outcome = await one_sh.steps(repo, script)
    output = outcome.steps[0].output
    assert output["changed"] == ["a.txt", "b.txt", "link", "new/kept.py", "run.sh"]
    assert output["not_staged"] == [".env"]
    assert "new mode 100755" in outcome.patch and "+more" in outcome.patch
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("move", ["git mv util lib", "mv util/a out", "mv util/a credentials.json"])
async def test_a_move_that_the_patch_would_take_for_a_deletion_is_refused(one_sh, make_repo, move):
    repo = make_repo({".gitignore": "lib/\nout/\n", "util/a": "mine\n"})
    write_files(repo, {"out/copy": "mine\n"})
    outcome = await one_sh.steps(repo, move)
    assert "the command moved util/a to" in outcome.error.message and not outcome.patch
    assert "-mine" in (await one_sh.steps(repo, "rm util/a")).patch


async def test_deleting_one_of_two_copies_before_a_build_is_no_move(one_sh, make_repo):
    repo = make_repo({".gitignore": "dist/\n", "LICENSE": "MIT\n", "docs/LICENSE": "MIT\n"})
    outcome = await one_sh.steps(repo, "git rm -q docs/LICENSE && mkdir dist && cp LICENSE dist")
    assert outcome.status == "succeeded" and "-MIT" in outcome.patch


async def test_new_files_obey_the_excludes_outside_the_tree(one_sh, make_repo, tmp_path):
    repo = make_repo({".gitignore": "\ufeff!kept.tmp\n"})
    write_files(tmp_path, {"users-excludes": "# Mine\r\n*.tmp\r\n"})
    git(repo, "config", "core.excludesFile", str(tmp_path / "users-excludes"))
    git(repo, "init", "-q", "inner")
    write_files(repo, {".git/info/exclude": "/scratch/", "inner/.git/info/exclude": "/notes"})
    write_files(repo, {"logs/.gitignore": "*\n"})
    script = "mkdir scratch; touch scratch/a a.tmp kept.tmp notes inner/notes inner/b.tmp logs/a"
    output = await one_sh(repo, f"{script}; git status -s . ':!inner'")
    assert output["changed"] == ["kept.tmp", "notes"]
    assert output["stdout"] == "?? kept.tmp\n?? notes\n"


async def test_git_shows_the_staged_change(sh, make_repo):
    repo = make_repo({"a.txt": "old\n", ".gitattributes": "* text=auto\n", "dos.txt": "a\r\n"})
    write_files(repo, {"users-own.txt": "uncommitted\n"})
    edits = [("a.txt", "new\n"), ("added.txt", "x\n")]
    outcome = await sh.steps(
        repo, *edits, "git status -s; git diff", "git stash -q", "cat a.txt; git stash pop -q"
    )
    shown = outcome.steps[2].output["stdout"]
    assert shown.startswith(" M a.txt\n?? added.txt\ndiff") and shown.endswith("-old\n+new\n")
    assert outcome.steps[4].output["stdout"] == "old\n"
    assert "+new" in outcome.patch


async def test_one_goal_leaves_nothing_for_the_next(sh, repo):
    mess = """mkdir -p out/deep; touch out/deep/x ~/x $TMPDIR/x new; git branch mine; rm app.txt
        chmod 0 out/deep out; chmod 500 ."""
    before = await sh.ok(repo, LISTING)
    assert (await sh.steps(repo, mess)).status == "succeeded"
    assert await sh.ok(repo, LISTING) == before
    assert await sh.ok(repo, "git branch; ls ~/x $TMPDIR/x 2>&-; true") == "* covey\n"


async def test_a_link_in_place_of_a_folder_leads_covey_nowhere(sh, make_repo, tmp_path):
    repo = make_repo({"pkg/a.txt": "staged", ".gitignore": "*.o\n"})
    write_files(tmp_path, {"private/a.txt": "private", "private/x.o": "private"})
    swap = f"rm -r pkg; ln -s {tmp_path}/private pkg"
    outcome = await sh.steps(repo, "touch pkg/x.o", swap, "rm pkg; mkdir pkg; touch pkg/b")
    assert outcome.status == "succeeded" and "+private" not in outcome.patch
    assert await sh.ok(repo, "cat pkg/a.txt") == "staged"
    assert [path.read_text() for path in (tmp_path / "private").iterdir()] == ["private"] * 2


@pytest.mark.parametrize("seed", range(3))
async def test_random_commands_give_the_tree_that_they_left_on_disk(one_sh, make_repo, seed):
    rng = random.Random(seed)
    names = ["a", "b", "a/a", "a/b", "b/a", "a/a/a", "'a/é x'", r"$'b/\xff'"]
    verbs = [
        "echo {n} > {p}",
        "mkdir -p {p}",
        "rm -rf {p}",
        "mv -T {p} {q}",
        "chmod +x {p}",
        "ln -sT nowhere/{n} {p}",
        "cp -aT {p} {q}",
    ]
    async with Client(make_repo({"a/a/a": "1\n", "a/b": "2\n", "b/a": "3\n"})) as covey:
        await covey.refresh()
        seen = {}
        for _ in range(6):
            script = "; ".join(
                rng.choice(verbs).format(p=rng.choice(names), q=rng.choice(names), n=n)
                for n in range(6)
            )
            start = rng.choice([covey.tree, *seen])
            command = f"umask 22; {script}; {LISTING}; grep -r --exclude-dir=.git . | sort"
            result = await covey.invoke("run_shell", {"command": command}, tree=start)
            seen[result.tree or start] = result.output["stdout"]
        look = {"command": f"{LISTING}; grep -r --exclude-dir=.git . | sort"}
        for tree, listing in seen.items():
            result = await covey.invoke("run_shell", look, tree=tree)
            assert (result.output["stdout"], result.tree) == (listing, None)


async def test_g16_a_huge_file_that_a_command_writes_stays_out_of_the_tree(one_sh, repo):
    outcome = await one_sh.steps(
        repo, "truncate -s 3G data.bin app.txt", "stat -c %s *.bin app.txt"
    )
    assert outcome.steps[0].output["not_staged"] == ["app.txt", "data.bin"]
    assert outcome.steps[1].output["stdout"] == f"{3 << 30}\n4\n"
    assert outcome.patch == ""


async def test_g16_huge_ignored_data_is_readable_without_being_copied(every_sh, repo):
    write_files(repo, {"out/data.bin": "", ".git/info/exclude": "model.bin", "model.bin": ""})
    for name in ("out/data.bin", "model.bin"):
        os.truncate(repo / name, 3 << 30)
    outcome = await every_sh.steps(repo, "stat -Lc %s out/data.bin model.bin")
    assert (outcome.steps[0].output["stdout"], outcome.patch) == (f"{3 << 30}\n" * 2, "")
    sizes = (
        path.lstat() for path in every_sh.home.path.glob("checkouts-*/[!t]*/**/*")
    )  # Not trash.
    assert all(status.st_size < 1 << 30 for status in sizes if stat.S_ISREG(status.st_mode))


async def test_g16_old_checkouts_are_collected_and_those_in_use_are_not(sh, repo):
    home = sh.home.path
    await sh.steps(repo, "mkdir out; touch out/left")
    assert collect(home) == 0
    async with Client(repo) as covey:
        wait = "until [ -e go ]; do echo waiting >&2; sleep 0.1; done; git status -s; cat app.txt"
        goal = await covey.submit(plan={"steps": [sh.step("a", wait)]})
        async for event in goal.events():
            if event.text == "waiting":
                break
        assert collect(home, max_age=0) > 0
        (in_use,) = home.glob("checkouts-*/pool/*/*/files")
        (in_use / "go").touch()
        assert (await goal.result()).steps[0].output["stdout"] == "?? go\none\n"
    collect(home, max_age=0)
    assert [path for path in home.glob("checkouts-*/*/**/*") if path.is_file()] == []
    assert await sh.ok(repo, "cat app.txt") == "one\n"


async def test_a_repository_that_holds_coveys_home(own_stack, tmp_path):
    write_files(tmp_path, {"a.txt": "a\n"})
    async with Client(tmp_path) as covey:
        result = await covey.call("run_shell", command="ls")
    assert result["stdout"] == "a.txt\n"
