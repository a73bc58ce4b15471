"""On a shared bus a workspace is only what some caller says, so it opens nothing on this host."""

import pytest
from msgspec.structs import replace

from covey_agents.config.settings import Settings
from covey_agents.executor.checkouts.surroundings import Job
from covey_agents.executor.commands import Commands, users_products
from covey_agents.executor.sandbox.probe import probe
from covey_agents.executor.sandbox.process import Run
from covey_agents.workspace.snapshot import take_snapshot
from covey_agents.workspace.store import Store
from covey_protocol.errors import CoveyError
from tests.support.stack import write_files


@pytest.fixture
def snapshot(repo, tmp_path):
    write_files(repo, {"out/built": "built\n", ".env": "hush"})
    settings = Settings(str(tmp_path / "home"))
    store = Store.at(settings.home)
    return settings, store, *take_snapshot(store, repo, settings)


@pytest.mark.parametrize(
    ("claims", "seen"),
    [({}, "one\nbuilt\n"), ({"machine": "another", "root": "/opt/elsewhere/app"}, "one\n")],
)
async def test_only_a_snapshot_taken_here_names_host_paths(snapshot, tmp_path, claims, seen):
    settings, store, tree, workspace = snapshot
    if (sandbox := await probe(settings)).name == "none":
        pytest.skip(sandbox.detail)
    write_files(tmp_path, {"private/file": "hush"})
    env = {"PATH": f"{tmp_path}/private:/usr/bin:/bin", "PYTHONPATH": f"{tmp_path}/private"}
    workspace = replace(workspace, env=env, products=["out/", ".env"], **claims)
    job = Job(workspace, tree, "goal", False, origins=users_products(workspace, store, shared=True))
    state = Run.fresh(settings.sandbox)
    command = f"cat app.txt out/built .env {tmp_path}/private/file"
    await Commands(settings, store, sandbox).run(job, command, 30, state)
    assert str(state.stdout) == seen


@pytest.mark.parametrize("root", ["/", "relative", "/a/../b"])
def test_a_root_must_be_a_plain_absolute_path(snapshot, root):
    _, store, _, workspace = snapshot
    with pytest.raises(CoveyError, match="cannot be a repository's root"):
        users_products(replace(workspace, root=root), store, shared=True)
