"""A power cut is played by tearing files that were never synced, and changing the boot's id."""

import os
from pathlib import Path

import pytest

from covey_agents.executor.checkouts.collect import drop_after_boot
from covey_agents.executor.checkouts.disk import area
from covey_agents.workspace.collect import collect_store
from covey_agents.workspace.ledger import pin
from covey_agents.workspace.store import Store
from tests.support.trees import refused


def object_files(store):
    return {path for path in (store.folder / "objects").rglob("*") if path.is_file()}


def tear(path):
    data = path.read_bytes()
    path.unlink()
    path.write_bytes(data[: len(data) // 2])


def reboot(bench):
    (bench.store.folder / "checked").write_text("an earlier boot")
    bench.store = Store.at(bench.home)


@pytest.mark.parametrize("count", [2, 300], ids=["loose", "packed"])
@pytest.mark.parametrize("harm", [tear, Path.unlink], ids=["torn", "lost"])
def test_the_next_snapshot_replaces_what_was_damaged(bench, make_repo, count, harm):
    root = make_repo({f"f{n}": f"{n}\n" for n in range(count)})
    before = bench.files(root)
    for path in object_files(bench.store):
        harm(path)
    reboot(bench)
    assert bench.files(root) == before


def test_a_pinned_patch_survives(bench, make_repo, monkeypatch):
    root, synced = make_repo({"a": "1\n"}), set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    patch = bench.patch(root, {"a": b"2\n"})
    pin(bench.store, patch.goal, patch.base, patch.final)
    pin(bench.store, "running", bench.patch(root, {"a": b"3\n"}).final, None)
    for path in (*object_files(bench.store), *(bench.store.folder / "pins").iterdir()):
        if path.stat().st_ino not in synced:
            path.unlink()
            path.touch()
    reboot(bench)
    collect_store(bench.store, grace=0)
    bench.between(root, patch.base, patch.final).apply()
    assert (root / "a").read_text() == "2\n"


def test_a_failed_read_leads_to_a_repair(bench, make_repo):
    root = make_repo({"a": "1\n"})
    blob = bench.store.entry(bench.snapshot(root).tree, "a").id
    tear(bench.store.folder / "objects" / blob[:2] / blob[2:])
    with refused("corrupt", "try again"):
        Store.at(bench.home).blob(blob)
    bench.store = Store.at(bench.home)
    assert bench.files(root) == {"a": b"1\n"}


def test_checkouts_from_an_earlier_boot_are_dropped_once(tmp_path):
    checkout, kept = area(tmp_path, "pool") / "repo" / "0", area(tmp_path, "prepared") / "key"
    kept.mkdir(parents=True)
    for survives in (False, True):
        checkout.mkdir(parents=True)
        (checkout / "lock").touch()
        drop_after_boot(tmp_path)
        assert (checkout.exists(), kept.exists()) == (survives, True)
