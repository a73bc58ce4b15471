"""After any change, the kept snapshot equals a new one; with no change, none is taken."""

import asyncio
import shutil
import sys
from contextlib import closing

import pytest

from covey.lasting import watch
from covey.lasting.freshness import Freshness
from tests.support.stack import git, write_files


def changes(repo, outside):
    yield lambda: (repo / "a/b/c.py").write_text("2")
    yield lambda: write_files(repo, {"new/deep/d.py": "1"})
    yield lambda: (repo / "new/deep/d.py").write_text("2")
    yield lambda: (repo / "new").rename(repo / "moved")
    yield lambda: (repo / "moved/deep/d.py").chmod(0o755)
    yield lambda: (shutil.rmtree(repo / "a"), write_files(repo, {"a/b/c.py": "3"}))
    yield lambda: (repo / "a/b/c.py").write_text("4")
    yield lambda: (outside / "other-name").write_text("through a hard link")
    yield lambda: (repo / ".git/info/exclude").write_text("moved/\n")
    yield lambda: git(repo, "add", "--force", "moved")
    yield lambda: git(repo, "commit", "-qm", "Second")
    yield lambda: git(repo, "reset", "--soft", "HEAD~")


async def settle(freshness, covey):
    """Until a refresh keeps the snapshot that it has."""
    for _ in range(100):
        before = covey.workspace
        await freshness.refresh(covey)
        if covey.workspace is before:
            return
        await asyncio.sleep(0.03)
    pytest.fail("every call takes a snapshot")


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
async def test_no_change_is_missed(client, make_repo, tmp_path):
    repo = make_repo({"a/b/c.py": "1", "linked.py": "1"})
    if not watch._is_local(repo):
        pytest.skip("the temporary folder's file system is not one that is watched")
    (tmp_path / "other-name").hardlink_to(repo / "linked.py")
    (repo / ".git/info").mkdir(exist_ok=True)
    async with client(repo) as covey, client(repo) as witness:
        with closing(Freshness(repo)) as freshness:
            for change in changes(repo, tmp_path):
                await settle(freshness, covey)
                before = covey.workspace
                change()
                await freshness.refresh(covey)
                await witness.refresh()
                assert before != covey.workspace == witness.workspace


async def test_where_it_cannot_watch_each_call_takes_a_snapshot(client, make_repo, monkeypatch):
    monkeypatch.setattr(watch, "LOCAL_FILE_SYSTEMS", frozenset())
    repo, trees = make_repo({"a.py": ""}), set()
    async with client(repo) as covey:
        with closing(Freshness(repo)) as freshness:
            for number in range(4):
                (repo / "a.py").write_text(str(number))
                await freshness.refresh(covey)
                trees.add(covey.tree)
    assert len(trees) == 4
