"""A fault at every write of an apply or an undo: a full disk, or `kill -9`."""

import errno
import itertools
import os
import random
import resource
import shutil
import signal
import sys
from pathlib import Path

import pytest

from covey.patches import recover
from covey_agents.workspace.ledger import pin, settle
from covey_agents.workspace.store import EMPTY_FOLDER, Store
from covey_protocol.errors import CoveyError
from tests.support.stack import write_files
from tests.support.trees import state_of

WRITES = {f"os.{name}" for name in ("rename", "remove", "mkdir", "rmdir", "link", "symlink")}
WRITES |= {"os.chmod", "os.chown", "fsync"}
SUCCEEDED, REFUSED, NO_FAULT = 0, 1, 2


def with_fault(action, nth, fault):
    """Runs `action` in a child whose `nth` write goes wrong, and returns how the child ended."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    writes, code = itertools.count(), 99

    def watch(event, args):
        if event in WRITES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
            count = next(writes)
            if count == nth and fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if count == nth or (count > nth and fault == "lasting"):
                raise OSError(errno.ENOSPC, "No space left on device")

    def sync(descriptor):
        # How many of the store's objects are new enough to need one changes with the clock.
        if "objects" not in Path(f"/proc/self/fd/{descriptor}").resolve().parts:
            watch("fsync", ())

    try:
        os.fsync = sync
        sys.addaudithook(watch)
        action()
        code = NO_FAULT if next(writes) <= nth else SUCCEEDED
    except CoveyError:
        code = REFUSED
    finally:
        os._exit(code)


@pytest.fixture
def change(bench, tmp_path):
    """A patch with every kind of step, and the tree before and after it."""
    root = tmp_path / "repo"
    write_files(root, {"edited": "1", "gone/a": "2", "flips": "3", "z": "4"})
    (root / "edited").chmod(0o600)
    base = bench.snapshot(root).tree
    cleared = bench.store.write(base, {"gone": None, "flips": None})
    edits = {"edited": b"5", "flips/in": b"6", "empty": EMPTY_FOLDER, "z": b"7"}
    patch, old = bench.between(root, base, bench.store.write(cleared, edits)), state_of(root)
    patch.apply()
    new = state_of(root)
    patch.undo()
    return patch, old, new


@pytest.mark.parametrize(
    ("fault", "undoing"), [("kill", False), ("once", False), ("lasting", False), ("kill", True)]
)
def test_g29_the_tree_ends_all_old_or_all_new(bench, change, fault, undoing):
    patch, old, new = change
    seen = set()
    for nth in itertools.count():
        if patch.applied != undoing:
            patch.apply() if undoing else patch.undo()
        code = with_fault(patch.undo if undoing else patch.apply, nth, fault)
        assert code in (SUCCEEDED, REFUSED, NO_FAULT, -signal.SIGKILL)
        if fault == "once" and code == REFUSED:
            assert state_of(patch.root) == (new if undoing else old), nth
        recover(bench.home)
        assert state_of(patch.root) == (new if patch.applied else old), nth
        assert code not in (SUCCEEDED, NO_FAULT) or patch.applied != undoing
        assert not list((bench.store.folder / "journals").iterdir())
        if code == NO_FAULT:
            break
        seen.add(patch.applied)
    assert seen == {True, False}


def test_a_write_cut_short_changes_nothing(bench, make_repo):
    root = make_repo({"a": "1", "b": "2"})
    before, patch = state_of(root), bench.patch(root, {"a": b"3", "b": bytes(100_000)})

    def apply_with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        patch.apply()

    assert with_fault(apply_with_little_room, -1, "once") == REFUSED
    assert state_of(root) == before


@pytest.mark.parametrize("count", [1, 300], ids=["loose", "packed"])
def test_a_store_with_no_room_refuses_a_write_and_stays_whole(bench, make_repo, count):
    """A limit on file size stops libgit2's own writes too."""
    root, dice = make_repo({"a": "1"}), random.Random(0)
    edits = {f"f{n}": dice.randbytes(60_000 // count) for n in range(count)}
    write_files(root, edits)

    def snapshot_with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        bench.snapshot(root)

    assert with_fault(snapshot_with_little_room, -1, "once") == REFUSED
    assert not list(bench.store.folder.rglob("tmp_*"))
    assert bench.files(root) == edits | {"a": b"1"}


def test_a_patch_can_be_read_on_a_full_disk_after_a_boot(bench, make_repo):
    patch = bench.patch(make_repo({"a": "1\n"}), {"a": b"2\n"})
    (bench.store.folder / "checked").write_text("an earlier boot")

    def read_with_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        assert b"+2" in Store.at(bench.home).diff(patch.base, patch.final)
        settle(bench.store, patch.goal, patch.base, patch.final)

    pin(bench.store, patch.goal, patch.base, None)
    assert with_fault(read_with_no_room, -1, "once") == SUCCEEDED


def interrupt(bench, patch):
    """Kills an apply when it has replaced one file and not the other."""
    nth = 0
    while True:
        code = with_fault(patch.apply, nth, "kill")
        if [(patch.root / name).read_text() for name in ("edited", "z")] == ["5", "4"]:
            return
        nth = nth + 1 if code == -signal.SIGKILL else 0
        recover(bench.home)
        if patch.applied:
            patch.undo()


def test_recovery_can_itself_be_killed(bench, change):
    patch, _, new = change
    interrupt(bench, patch)
    for nth in itertools.count():
        if with_fault(lambda: recover(bench.home), nth, "kill") == NO_FAULT:
            break
    assert state_of(patch.root) == new


def test_recovery_goes_back_rather_than_overwrite_a_later_edit(bench, change):
    patch, old, _ = change
    interrupt(bench, patch)
    (patch.root / "z").write_text("mine")
    [note] = recover(bench.home)
    assert "rolled back" in note
    assert state_of(patch.root) == old | {"z": (old["z"][0], b"mine")}
    assert not patch.applied


def test_recovery_needs_no_staging_folder(bench, change):
    patch, _, new = change
    interrupt(bench, patch)
    shutil.rmtree(*patch.root.glob(".covey-apply-*"))
    recover(bench.home)
    assert state_of(patch.root) == new
