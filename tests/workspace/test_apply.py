import os
import subprocess

import pytest

from covey_agents.workspace.objects import TREE, format_tree
from covey_agents.workspace.store import EMPTY_FOLDER, EXECUTABLE, FILE, FOLDER, LINK, Entry
from tests.support.stack import git, write_files
from tests.support.trees import refused, state_of

LINES = "".join(f"line {n}\n" for n in range(30))


def changed(*numbers, mark="changed"):
    return "".join(f"{mark if n in numbers else 'line'} {n}\n" for n in range(30)).encode()


def entry(store, data, mode):
    with store.batch() as batch:
        return Entry(batch.blob(data), mode)


def test_edits_made_meanwhile_are_merged_and_survive_undo(bench, make_repo):
    root = make_repo({"a": LINES})
    patch = bench.patch(root, {"a": changed(2)})
    (root / "a").write_bytes(changed(15))
    assert patch.apply() == ["a"]
    assert (root / "a").read_bytes() == changed(2, 15)
    (root / "a").write_bytes(changed(2, 15, 25))
    patch.undo()
    assert (root / "a").read_bytes() == changed(15, 25)


def test_an_edit_follows_a_file_that_the_patch_moves(bench, make_repo):
    root = make_repo({"a": LINES})
    patch = bench.patch(root, {"a": None, "b": LINES.encode()})
    (root / "a").write_bytes(changed(3))
    patch.apply()
    assert bench.files(root) == {"b": changed(3)}


def test_applying_twice_changes_nothing_and_undoing_twice_is_refused(bench, make_repo):
    root = make_repo({"a": LINES, "gone": "x"})
    before = state_of(root)
    patch = bench.patch(root, {"a": changed(2), "new/b": b"1", "gone": None})
    assert (patch.applied, patch.apply(), patch.apply()) == (False, ["a", "gone", "new/b"], [])
    assert patch.applied
    patch.undo()
    assert (state_of(root), patch.applied) == (before, False)
    with refused("not_found", "nothing to undo"):
        patch.undo()


def test_a_selection_then_the_rest_then_one_undo(bench, make_repo):
    root = make_repo({"a": LINES, "b": "1"})
    before = state_of(root)
    patch = bench.patch(root, {"a": changed(0, 15, 29), "b": b"2", "c": b"3"})
    patch.apply({"a": [0, 2], "c": None})
    assert bench.files(root) == {"a": changed(0, 29), "b": b"1", "c": b"3"}
    patch.apply()
    assert bench.snapshot(root).tree == patch.final
    patch.undo()
    assert state_of(root) == before
    for selection in ({"a": [3]}, {"other": None}):
        with refused("invalid_input"):
            patch.apply(selection)


def test_files_and_folders_change_places(bench, make_repo):
    root = make_repo({"a": "file", "b/x/y": "deep", "kept/z": "z"})
    (root / "hollow").mkdir()
    before, base = state_of(root), bench.snapshot(root).tree
    cleared = bench.store.write(base, dict.fromkeys(["a", "b", "hollow"]))
    final = bench.store.write(cleared, {"a/in": b"1", "b": b"2", "e/f": EMPTY_FOLDER})
    patch = bench.between(root, base, final)
    patch.apply()
    assert bench.snapshot(root).tree == final
    patch.undo()
    assert state_of(root) == before


def test_undo_keeps_a_new_folder_that_the_user_has_filled(bench, make_repo):
    root = make_repo({"a": ""})
    patch = bench.patch(root, {"new/b": b"1"})
    patch.apply()
    write_files(root, {"new/mine": "2"})
    patch.undo()
    assert bench.files(root) == {"a": b"", "new/mine": b"2"}


def test_private_permissions_survive_a_move_and_an_undone_deletion(bench, make_repo):
    root = make_repo({"a": "1", "b": "2"})
    for name in "ab":
        (root / name).chmod(0o600)
    before, patch = state_of(root), bench.patch(root, {"a": None, "moved": b"1", "b": None})
    patch.apply()
    assert (root / "moved").stat().st_mode & 0o777 == 0o600
    patch.undo()
    assert state_of(root) == before


def test_a_private_folder_stays_private_when_moved_or_restored(bench, make_repo):
    root = make_repo({"keep/sub/a": "1", "drop/b": "2"})
    for name in ("keep", "drop"):
        (root / name).chmod(0o700)
    patch = bench.patch(root, {"keep": None, "moved/sub/a": b"1", "drop": None})
    patch.apply()
    assert (root / "moved").stat().st_mode & 0o777 == 0o700
    patch.undo()
    assert [(root / name).stat().st_mode & 0o777 for name in ("keep", "drop")] == [0o700, 0o700]


@pytest.mark.parametrize("secret", ["TOKEN=hunter2", ""])
def test_a_patch_never_overwrites_or_deletes_what_was_withheld(bench, make_repo, secret):
    root = make_repo({"conf/.env": secret, "conf/a": "1"})
    before = state_of(root)
    with refused("conflict", "conf/.env"):
        bench.patch(root, {"conf/.env": b"TOKEN=x", "b": b""}).apply()
    with refused("conflict", "conf"):
        bench.patch(root, {"conf": b"now a file"}).apply()
    assert state_of(root) == before
    assert b"hunter2" not in bench.store.git.run("cat-file", "--batch-all-objects", "--batch")
    bench.patch(root, {"conf": None}).apply()
    assert [path.name for path in (root / "conf").iterdir()] == [".env"]


def test_what_stays_in_a_moved_folder_stays_ignored_and_withheld(bench, make_repo):
    rules = {"web/.gitignore": ".env\n", "web/.coveyignore": "*.csv\n", "api/.gitignore": "x\n"}
    root = make_repo(rules | {"web/a": "1"})
    write_files(root, {"web/.env": "A=1", "web/people.csv": "names"})
    before, base = state_of(root), bench.snapshot(root).tree
    moves = {f"{name}2": bench.store.entry(base, name) for name in ("web", "api")}
    patch = bench.patch(root, {"web": None, "api": None, **moves})
    patch.apply()
    assert (patch.left_behind(), patch.apply()) == (["web/"], [])
    assert bench.snapshot(root).workspace.withheld == ["web/.env", "web/people.csv"]
    assert "web/.env" not in git(root, "status", "--short", "--untracked-files=all")
    patch.undo()
    assert state_of(root) == before


@pytest.mark.parametrize("rules", [None, b"a\n", b"*.csv\na\n!x.csv\n", b"#*.csv\na\n"])
def test_a_patch_may_withhold_more_but_not_less(bench, make_repo, rules):
    root = make_repo({".coveyignore": "# Private.\n*.csv\na"})
    with refused("forbidden_path", "edit it yourself"):
        bench.patch(root, {".coveyignore": rules}).apply()
    assert bench.patch(root, {".coveyignore": b"*.csv\nb\na\nc\n"}).apply() == [".coveyignore"]


def test_a_nested_repository_is_not_stripped_of_its_files(bench, make_repo):
    root = make_repo({"a": "1"})
    make_repo({"b": "2", "c": "3"}).rename(root / "nested")
    before, patch = state_of(root), bench.patch(root, {"nested": None, "a": b"2"})
    with refused("forbidden_path", "nested is a repository of its own"):
        patch.apply()
    assert state_of(root) == before
    assert patch.apply({"a": None, "nested/b": None}) == ["a", "nested/b"]


def test_the_users_link_to_the_outside_may_move_if_it_leads_where_it_did(bench, make_repo):
    root = make_repo({"a/x": "1"})
    (root / "a/link").symlink_to("../../sibling")
    folder = bench.store.entry(bench.snapshot(root).tree, "a")
    with refused("forbidden_path", "leaves the repository"):
        bench.patch(root, {"a/link": None, "link": bench.store.entry(folder.id, "link")}).apply()
    assert "b/link" in bench.patch(root, {"a": None, "b": folder}).apply()


@pytest.mark.parametrize("name", ["..", ".", "", ".git", ".GIT", "git~1", ".g\u200cit", "a/b"])
def test_a_tree_with_a_forbidden_name_is_refused(bench, make_repo, name):
    root, store = make_repo({"a": "1"}), bench.store
    before, base = state_of(root), bench.snapshot(root).tree
    final = str(store.repository.odb.write(TREE, format_tree({name: Entry(base, FOLDER)})))
    with refused("forbidden_path"):
        bench.between(root, base, final).apply()
    assert state_of(root) == before


@pytest.mark.parametrize("target", [b"../outside", b"/", b".git/config", b"here/..", b"a\0b"])
def test_a_new_link_must_stay_inside(bench, make_repo, target):
    root = make_repo({"a": "1"})
    (root / "here").symlink_to(".")
    with refused("forbidden_path", "link"):
        bench.patch(root, {"link": entry(bench.store, target, LINK)}).apply()
    bench.patch(root, {"link": entry(bench.store, b"./a", LINK)}).apply()
    assert bench.files(root)["link"] == b"./a"


def test_nothing_is_written_through_a_folder_that_became_a_link(bench, make_repo, tmp_path):
    root, outside = make_repo({"d/a": "1"}), tmp_path / "outside"
    patches = [bench.patch(root, {"d/a": b"2"}), bench.patch(root, {"d/new": b"2"})]
    (root / "d").rename(outside)
    (root / "d").symlink_to(outside)
    before = state_of(outside)
    for patch in patches:
        with refused("conflict"):
            patch.apply()
    assert state_of(outside) == before


def test_coveys_own_folder_cannot_be_written(bench, tmp_path):
    with refused("forbidden_path", "Covey's own"):
        bench.patch(tmp_path, {"state/config.toml": b"x"}).apply()


def test_git_applies_the_patch_whatever_it_holds(bench, make_repo):
    odd = os.fsdecode(b"caf\xe9.txt")
    files = {"latin": b"gr\xf6\xdfe\n1\n", "crlf": b"a\r\nb\r\n", odd: b"1\n", "old": LINES}
    root = make_repo(files | {"run": "x", "bin": b"\0\1", "was-file": "x"})
    edits = {"latin": b"gr\xf6\xdfe\n2\n", "crlf": b"a\r\nc", odd: b"2\n", "bin": b"\0\2"}
    edits |= {"old": None, "new": changed(1), "empty": b"", "a b/文": b"diff --git a/x b/x\n"}
    edits |= {"run": entry(bench.store, b"x", EXECUTABLE)}
    edits |= {"was-file": entry(bench.store, b"run", LINK)}
    patch = bench.patch(root, edits)
    subprocess.run(["git", "apply"], input=patch.text.encode(), cwd=root, check=True)
    assert bench.snapshot(root).tree == patch.final
    git(root, "reset", "-q", "--hard")
    git(root, "clean", "-qfd")
    assert "caf\\xe9.txt" in patch.apply()
    assert bench.snapshot(root).tree == patch.final


def test_a_merge_keeps_modes_and_empty_folders_and_names_conflicts(bench, make_repo):
    store, base = bench.store, bench.snapshot(make_repo({"a": LINES, "b": "1"})).tree
    ours = store.write(base, {"a": changed(1), "x": EMPTY_FOLDER})
    theirs = store.write(base, {"a": entry(store, changed(20), EXECUTABLE), "y": EMPTY_FOLDER})
    expected = {"a": entry(store, changed(1, 20), EXECUTABLE), "y": EMPTY_FOLDER}
    assert store.merge(base, ours, theirs) == store.write(ours, expected)
    odd = os.fsdecode(b"\xff")
    for one, other, path in (
        ({"a": changed(1)}, {"a": changed(1, mark="other")}, "a"),
        ({"b": None}, {"b": b"2"}, "b"),
        ({"c": b"1"}, {"c/d": b"2"}, "c"),
        ({"c": b"1"}, {"c/d": EMPTY_FOLDER}, "c"),
        ({odd: b"1"}, {odd: entry(store, b"2", FILE)}, "\\xff"),
    ):
        with refused("conflict") as caught:
            store.merge(base, store.write(base, one), store.write(base, other))
        assert path in caught.value.details


def test_a_branch_holds_the_patch_alone_and_touches_no_file(bench, make_repo):
    root = make_repo({"a": LINES, "gone": "x", "mine": "1"})
    write_files(root, {"a": changed(25), "mine": "2", ".git/hooks/reference-transaction": "exit 1"})
    (root / ".git/hooks/reference-transaction").chmod(0o755)
    patch = bench.patch(root, {"a": changed(1, 25), "gone": None, "d/new": b"n"})
    files, index = bench.files(root), (root / ".git/index").read_bytes()
    commit = patch.commit("covey/fix", "Fix it")
    assert (bench.files(root), (root / ".git/index").read_bytes()) == (files, index)
    assert git(root, "rev-parse", "covey/fix", "covey/fix^").split()[0] == commit
    assert git(root, "diff", "--name-status", "HEAD", commit) == "M\ta\nA\td/new\nD\tgone\n"
    assert git(root, "show", f"{commit}:a").encode() == changed(1)
    with refused("already_exists"):
        patch.commit("covey/fix", "Again")
    for name in ("-x", "a..b", "", "HEAD"):
        with refused("invalid_input", "branch name"):
            patch.commit(name, "Bad")


def test_a_branch_stores_line_ends_as_git_would(bench, make_repo):
    root = make_repo({".gitattributes": "*.txt text eol=crlf\n", "a.txt": b"1\r\n2\r\n"})
    commit = bench.patch(root, {"a.txt": b"1\r\n3\r\n"}).commit("b", "Edit")
    assert git(root, "diff", "--numstat", "HEAD", commit) == "1\t1\ta.txt\n"


def test_a_branch_is_refused_where_it_would_be_wrong(bench, make_repo):
    root = make_repo({".gitattributes": "vault filter=crypt\n", "vault": "plain"})
    write_files(root, {"untracked": "1"})
    with refused("invalid_input", "filter"):
        bench.patch(root, {"vault": b"more"}).commit("b", "Edit")
    with refused("conflict", "uncommitted work in untracked"):
        bench.patch(root, {"untracked": b"2"}).commit("b", "Edit")
    assert git(root, "branch", "--list", "b") == ""
