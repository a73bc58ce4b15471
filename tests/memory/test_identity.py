"""Memories follow a repository, and never reach another."""

import shutil

import pytest

from tests.support.stack import git, write_files

NOTE = "Prices are in cents."


@pytest.fixture
def notes(client):
    async def of(root, add=None):
        async with client(root) as covey:
            if add:
                await covey.call("memorize", text=add)
            return [each["text"] for each in await covey.call("list_memories")]

    return of


@pytest.mark.parametrize("tracked", [True, False], ids=["git", "plain"])
async def test_a_moved_repository_keeps_them_and_its_old_path_does_not(notes, make_repo, tracked):
    repo = make_repo({"a.py": ""})
    if not tracked:
        shutil.rmtree(repo / ".git")
    await notes(repo, NOTE)
    moved = repo.rename(repo.with_name("moved"))
    assert await notes(moved) == [NOTE]
    write_files(repo, {"b.py": ""})
    assert await notes(repo, "Another.") == ["Another."]
    assert await notes(moved) == [NOTE]


async def test_clones_of_one_origin_share_them(notes, make_repo, tmp_path):
    first, second, fork = (make_repo({"a.py": ""}) for _ in range(3))
    owner = tmp_path.parent.name + tmp_path.name
    git(first, "remote", "add", "origin", f"https://me:token@example.invalid/{owner}/shop.git")
    git(second, "remote", "add", "origin", f"git@example.invalid:{owner}/shop")
    git(fork, "remote", "add", "origin", f"git@example.invalid:{owner}/other.git")
    git(tmp_path, "clone", "-q", first, "local")
    await notes(first, NOTE)
    assert [await notes(each) for each in (second, tmp_path / "local", fork)] == [
        [NOTE],
        [NOTE],
        [],
    ]


async def test_a_worktree_shares_them_without_an_origin(notes, make_repo, tmp_path):
    main = make_repo({"a.py": ""})
    git(main, "worktree", "add", "-q", tmp_path / "branch")
    await notes(main, NOTE)
    assert await notes(tmp_path / "branch") == [NOTE]


async def test_another_repository_at_the_same_path_starts_with_none(notes, make_repo):
    repo, other = make_repo({"a.py": ""}), make_repo({"b.py": ""})
    await notes(repo, NOTE)
    git(repo, "commit", "-q", "--amend", "-m", "Reworded")
    git(repo, "config", "core.abbrev", "9")
    assert await notes(repo) == [NOTE]
    moved = repo.rename(repo.with_name("moved"))
    assert await notes(other.rename(repo)) == []
    assert await notes(moved) == [NOTE]
