import time

from covey_agents.workspace.collect import collect, collect_store
from covey_agents.workspace.ledger import pin
from covey_agents.workspace.store import EMPTY_TREE
from tests.support.stack import write_files
from tests.support.trees import age


def test_old_objects_go_but_never_an_unapplied_patch(bench, make_repo):
    root, store = make_repo({f"f{n}": str(n) for n in range(300)}), bench.store
    waiting, applied = (bench.patch(root, {name: name.encode()}) for name in ("waiting", "applied"))
    pin(store, waiting.goal, waiting.base, waiting.final)
    applied.apply()
    stray = store.write(waiting.base, {"stray": b"stray"})

    collect_store(store)
    assert store.has(stray)
    age(store, 2)
    collect_store(store)
    assert not store.has(stray)
    applied.undo()
    applied.apply()
    age(store, 400)
    collect_store(store)
    assert not store.has(applied.final)
    assert waiting.apply() == ["waiting"]
    assert len(bench.files(root)) == 302


def test_a_running_goal_keeps_the_trees_of_its_steps(bench, make_repo):
    store, base = bench.store, bench.snapshot(make_repo({"a": "1"})).tree
    earlier = store.write(base, {"a": b"before the goal"})
    age(store, 1)
    pin(store, "running", base, None)
    step = store.write(base, {"d/b": b"2"})
    age(store, 5)
    collect_store(store, grace=0)
    assert (store.read(step, "d/b"), store.read(step, "a")) == (b"2", b"1")
    assert not store.has(earlier)


def test_a_snapshot_in_use_survives_and_a_collected_one_is_taken_again(bench, make_repo):
    root, store = make_repo({f"f{n}": str(n) for n in range(300)}), bench.store
    time.sleep(0.06)
    files = bench.files(root)
    age(store, 2)
    tree = bench.snapshot(root).tree
    collect(bench.home)
    assert store.has(tree)
    age(store, 2)
    collect(bench.home)
    assert not store.has(tree)
    write_files(root, {"new": "x"})
    assert bench.files(root) == files | {"new": b"x"}
    store.git.run("fsck", "--full")


def test_the_store_works_after_the_current_folder_is_deleted(bench, tmp_path, monkeypatch):
    store = bench.store
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    tree = store.write(EMPTY_TREE, {"a": b"1"})
    assert store.git.text("ls-tree", "--name-only", tree) == "a"
    collect_store(store)
