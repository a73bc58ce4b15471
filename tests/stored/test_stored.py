"""What any earlier version stored still opens."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec import structs

from covey import Client
from covey_protocol.facts import VERSION
from tests.stored.make import FILES


@pytest.mark.parametrize("version", range(1, VERSION + 1))
async def test_goals_patches_and_memories_open(version, own_stack, make_repo):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.tar.xz"), own_stack.path)
    stored = json.loads((own_stack.path / "manifest.json").read_text())
    listed = [goal["id"] for goal in own_stack("goals", "--json").json]
    assert listed == [goal["id"] for goal in reversed(stored["goals"])]
    for goal in stored["goals"]:
        assert (
            goal["patch"] and goal.items() <= own_stack("show", goal["id"], "--json").json.items()
        )

    repo = make_repo(FILES)
    assert own_stack("apply", stored["goals"][0]["id"], "--repo", repo).code == 0
    assert (repo / "shop.py").read_text() == FILES["shop.py"].replace("-sum", "sum")

    async with Client(repo) as covey:
        await covey.refresh()
        # Memories belong to a path on a machine, and this is neither.
        covey.workspace = structs.replace(covey.workspace, repo=stored["repo"])
        assert stored["memory"] in [m["text"] for m in await covey.call("recall", query="prices")]
