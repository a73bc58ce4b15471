"""Working trees that break other assistants, each taken through a real goal.

The situations that only concern commands are with the sandbox's tests; g29 is in test_faults.py.
"""

import os
import shutil
import socket

import pytest

from tests.support.stack import git, write_files
from tests.support.trees import edit, in_order, refused, shell, state_of, write

LINES = "".join(f"line {n}\n" for n in range(20))


@pytest.fixture
def run(client):
    """Runs calls as a plan, and returns its outcome and its patch."""

    async def run(root, *calls, plan=None):
        async with client(root) as covey:
            goal = await covey.submit(plan=plan or in_order(*calls))
            return await goal.result(), await goal.patch()

    return run


@pytest.fixture
def round_trip(run):
    """Checks that running changes nothing, and undo restores all, `.git` included."""

    async def round_trip(root, *calls, top=None):
        before = state_of(top or root)
        outcome, patch = await run(root, *calls)
        assert outcome.status == "succeeded", outcome.error
        assert state_of(top or root) == before
        patch.apply()
        after = state_of(top or root)
        patch.undo()
        assert state_of(top or root) == before
        paths = before.keys() | after.keys()
        return outcome, {
            p: after.get(p, (0, None))[1] for p in paths if after.get(p) != before.get(p)
        }

    return round_trip


def changed_lines(outcome):
    lines = outcome.patch.split("\n")
    return [line for line in lines if line[:1] in tuple("+-") and line[:3] not in ("+++", "---")]


async def test_g01_dirty_tree(make_repo, round_trip):
    root = make_repo({"staged": "a\n", "unstaged": "a\n"})
    write_files(root, {"staged": "b\n"})
    git(root, "add", "staged")
    write_files(root, {"staged": "c\n", "unstaged": "d\n", "untracked": "e\n"})
    outcome, changes = await round_trip(root, edit("staged", "c", "C"), edit("untracked", "e", "E"))
    assert changed_lines(outcome) == ["-c", "+C", "-e", "+E"]
    assert changes == {"staged": b"C\n", "untracked": b"E\n"}


async def test_g02_no_commits(make_repo, round_trip):
    _, changes = await round_trip(make_repo({"a": "1"}, commit=False), edit("a", "1", "2"))
    assert changes == {"a": b"2"}


async def test_g03_not_a_repository(tmp_path, round_trip):
    write_files(tmp_path, {"a": "1"})
    _, changes = await round_trip(tmp_path, edit("a", "1", "2"))
    assert changes == {"a": b"2"}


def test_g04_root_holds_the_state_folder_or_too_much(bench, tmp_path):
    write_files(tmp_path, {f"d/{n}": "x" * 1000 for n in range(20)} | {"state/config.toml": ""})
    assert all(path.startswith("d/") for path in bench.files(tmp_path))
    with refused("too_large", "more than 10 files.*workspace.max_files"):
        bench.snapshot(tmp_path, max_files=10)
    with refused("too_large", "workspace.max_total_mb"):
        bench.snapshot(tmp_path, max_total_mb=0.01)


async def test_g05_subfolder_of_a_monorepo(make_repo, round_trip):
    root = make_repo({"a": "top", "app/a": "1", "lib/a": "1"})
    outcome, changes = await round_trip(root / "app", edit("app/a", "1", "2"), top=root)
    assert (outcome.root, changes) == (str(root), {"app/a": b"2"})


async def test_g06_submodules_and_nested_repositories(make_repo, round_trip):
    root, library = make_repo({"a": ""}), make_repo({"lib.py": "x = 1", ".gitignore": "out"})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "sub")
    shutil.copytree(library, root / "nested")
    write_files(root, {"sub/out": "", "nested/out": ""})
    edits = edit("sub/lib.py", "1", "2"), edit("nested/lib.py", "1", "3")
    outcome, changes = await round_trip(root, *edits, ("list_files", {}))
    assert changes == {"sub/lib.py": b"x = 2", "nested/lib.py": b"x = 3"}
    assert "out" not in outcome.steps[-1].output


async def test_g07_linked_worktree(make_repo, round_trip, tmp_path):
    git(make_repo({"a": "1"}), "worktree", "add", "-q", str(tmp_path / "linked"))
    calls = edit("a", "1", "2"), ("list_files", {})
    outcome, changes = await round_trip(tmp_path / "linked", *calls, top=tmp_path)
    assert (changes, outcome.steps[-1].output) == ({"linked/a": b"2"}, "a")


async def test_g08_launched_from_a_hook(make_repo, round_trip, monkeypatch, tmp_path):
    root, other = make_repo({"a": "1"}), make_repo({"b": ""})
    for name, value in {"DIR": ".git", "INDEX_FILE": ".git/index", "WORK_TREE": ""}.items():
        monkeypatch.setenv(f"GIT_{name}", str(other / value))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other / ".git/objects"))
    _, changes = await round_trip(root, edit("a", "1", "2"), top=tmp_path)
    assert changes == {"repo0/a": b"2"}


async def test_g09_editing_through_a_link(make_repo, round_trip):
    root = make_repo({"docs/real": "1\n"})
    (root / "link").symlink_to("docs/real")
    (root / "absolute").symlink_to(root / "docs")
    outcome, changes = await round_trip(
        root, edit("link", "1", "2"), edit("absolute/real", "2", "3")
    )
    assert changes == {"docs/real": b"3\n"}
    assert "+++ b/docs/real" in outcome.patch


async def test_g10_links_that_leave_dangle_or_loop(make_repo, client, tmp_path):
    root = make_repo({"a": ""})
    write_files(tmp_path, {"outside/file": "faraway"})
    links = {
        "out": "../outside",
        "abs": str(tmp_path / "outside/file"),
        "loop": "loop",
        "gone": "x",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    async with client(root) as covey:
        assert await covey.call("grep", pattern="faraway") == "[no match]"
        assert {n: covey.trees.store.read(covey.tree, n).decode() for n in links} == links
        for path in ("out/file", "abs", "loop"):
            with refused("forbidden_path"):
                await covey.call("read_file", path=path)
            with refused("forbidden_path"):
                await covey.call("write_file", path=path, content="x")
        with refused("not_found"):
            await covey.call("write_file", path="gone", content="x")


async def test_g11_filters_are_not_run(make_repo, round_trip):
    root = make_repo({"model.bin": "real bytes", "a": "1"})
    write_files(root, {".gitattributes": "*.bin filter=lfs\n"})
    for key, value in {"clean": "false", "process": "no-such-lfs", "required": "true"}.items():
        git(root, "config", f"filter.lfs.{key}", value)
    _, changes = await round_trip(root, edit("model.bin", "real", "new"))
    assert changes == {"model.bin": b"new bytes"}


def test_g11_a_failed_listing_is_an_error(bench, make_repo):
    root = make_repo({"a": "1"})
    (root / ".git/index").write_text("broken")
    with refused("io_error", "index"):
        bench.snapshot(root)


async def test_g12_autocrlf(make_repo, round_trip):
    root = make_repo({".gitattributes": "* text eol=crlf\n", "a": "1\r\n2\r\n3\r\n"})
    git(root, "config", "core.autocrlf", "true")
    outcome, changes = await round_trip(root, edit("a", "2", "two"))
    assert (changed_lines(outcome), changes) == (["-2\r", "+two\r"], {"a": b"1\r\ntwo\r\n3\r\n"})


async def test_g13_modes(make_repo, run):
    modes = {"script": 0o755, "private": 0o600, "tool": 0o640}
    root = make_repo(dict.fromkeys(modes, "1"))
    for name, mode in modes.items():
        (root / name).chmod(mode)
    calls = write("script", "2"), edit("private", "1", "2"), shell("chmod +x tool")
    outcome, patch = await run(root, *calls)
    assert outcome.patch.count("new mode") == 1
    assert "b/tool\nold mode 100644\nnew mode 100755" in outcome.patch
    patch.apply()
    assert {name: (root / name).stat().st_mode & 0o777 for name in modes} == modes | {"tool": 0o750}
    patch.undo()
    assert (root / "tool").stat().st_mode & 0o777 == 0o640


async def test_g14_odd_names(make_repo, round_trip):
    names = ["文档/说明.md", "a b.txt", 'say "hi".txt', "-rf", "back\\slash", "[x]*", "tab\there"]
    root = make_repo(dict.fromkeys(names, "1\n"))
    calls = [edit(name, "1", "2") for name in names]
    outcome, changes = await round_trip(root, *calls, ("list_files", {}))
    assert changes == dict.fromkeys(names, b"2\n")
    assert outcome.steps[-1].output.split("\n") == sorted(names)
    (root.parent / "patch").write_text(outcome.patch)
    git(root, "apply", "--check", "../patch")


async def test_g15_one_huge_line(make_repo, client):
    root = make_repo(
        {"app.min.js": "a;" * 500_000 + "needle" + "b;" * 500_000, "long": LINES * 500}
    )
    async with client(root) as covey:
        read = await covey.call("read_file", path="app.min.js")
        found = await covey.call("grep", pattern="needle")
        many = await covey.call("grep", pattern="line")
        long = await covey.call("read_file", path="long")
    assert "needle" in found
    assert all(len(text) < 3000 and "cut" in text for text in (read, found, many))
    assert long.endswith("go on with start_line=2001]")


async def test_g16_huge_files(make_repo, client):
    root = make_repo({"a": "1"})
    with (root / "data.jsonl").open("wb") as file:
        file.truncate(5 << 30)
    async with client(root) as covey:
        with refused("forbidden_path", "too large"):
            await covey.call("read_file", path="data.jsonl")
        assert list(covey.trees.store.files(covey.tree)) == ["a"]


async def test_g19_ignored_secrets(make_repo, client):
    root = make_repo({".gitignore": ".env\n", ".env": "TOKEN=hunter2", "a": ""})
    (root / "alias").symlink_to(".env")
    async with client(root) as covey:
        for path in (".env", ".ENV", "alias", "x/../.env", str(root / ".env")):
            for name, args in (("read_file", {"path": path}), write(path, "x")):
                with refused("forbidden_path", "withheld"):
                    await covey.call(name, **args)
        with refused("forbidden_path", "withheld"):
            await covey.call("move_path", source="a", destination=".env")
        assert await covey.call("grep", pattern="hunter2") == "[no match]"
        assert "hunter2" not in str(await covey.call("search", query="TOKEN hunter2"))


async def test_g20_the_user_edits_a_patched_line(make_repo, run):
    root = make_repo({"a": "1\n", "b": "1\n"})
    _, patch = await run(root, edit("a", "1", "2"), edit("b", "1", "2"), write("c", ""))
    write_files(root, {"b": "mine\n"})
    before = state_of(root)
    with refused("conflict", "both change b; nothing was written"):
        patch.apply()
    assert (state_of(root), patch.applied) == (before, False)


async def test_g21_other_edits_stay_and_undo_refuses_to_lose_work(make_repo, run):
    root = make_repo({"a": "1\n", "other": "1\n"})
    _, patch = await run(root, edit("a", "1", "2"), write("new", "1\n"))
    write_files(root, {"other": "mine\n"})
    patch.apply()
    write_files(root, {"new": "1\nmine\n"})
    before = state_of(root)
    with refused("conflict", "later edits to new"):
        patch.undo()
    assert (state_of(root), before["other"][1]) == (before, b"mine\n")


async def test_g22_two_writers_of_one_file(make_repo, run):
    root = make_repo({"a": LINES})

    def side_by_side(*calls):
        return {"steps": [step | {"needs": []} for step in in_order(*calls)["steps"]]}

    merged, _ = await run(
        root, plan=side_by_side(edit("a", "line 2", "x"), edit("a", "line 17", "y"))
    )
    assert changed_lines(merged) == ["-line 2", "+x", "-line 17", "+y"]
    clashed, _ = await run(root, plan=side_by_side(write("a", "x"), write("a", "y")))
    assert (clashed.status, clashed.error.code) == ("failed", "conflict")


async def test_g23_the_users_diff_settings(make_repo, run, monkeypatch, tmp_path):
    root = make_repo({"a": LINES, ".gitattributes": "* diff=x\n"})
    plain, _ = await run(root, edit("a", "line 9", "x"))
    config = "[diff]\nexternal=false\nnoprefix=true\ncontext=9\n[core]\nabbrev=20\n"
    config += '[diff "x"]\ntextconv=rev\n[color]\nui=always\n'
    write_files(tmp_path, {"user/.gitconfig": config, "user/.config/git/attributes": "* -diff"})
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", "false")
    git(root, "config", "include.path", str(tmp_path / "user/.gitconfig"))
    configured, _ = await run(root, edit("a", "line 9", "x"))
    assert configured.patch == plain.patch != ""


async def test_g24_binary_empty_and_deleted(make_repo, round_trip):
    calls = write("new.bin", "\0\1"), write("empty", ""), ("delete_path", {"path": "old"})
    outcome, changes = await round_trip(make_repo({"old": "x\n"}), *calls)
    assert changes == {"new.bin": b"\0\1", "empty": b"", "old": None}
    assert outcome.patch.count("diff --git") == 3


async def test_g25_index_version_4(make_repo, round_trip):
    root = make_repo({"dir/a": "1", "dir/ab": "1"})
    git(root, "update-index", "--index-version", "4")
    _, changes = await round_trip(root, edit("dir/ab", "1", "2"))
    assert changes == {"dir/ab": b"2"}


async def test_g26_pipes_and_sockets(make_repo, round_trip, monkeypatch):
    root = make_repo({"a": "1", "was-a-file": ""})
    (root / "was-a-file").unlink()
    monkeypatch.chdir(root)
    for name in ("pipe", "was-a-file", ".coveyignore"):
        os.mkfifo(name)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        outcome, changes = await round_trip(root, edit("a", "1", "2"), ("list_files", {}))
    assert (changes, outcome.steps[-1].output) == ({"a": b"2"}, "a")
