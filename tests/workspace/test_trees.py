"""Trees between stores that share only a bus."""

import os

import msgspec
import pytest

from covey_agents.workspace.objects import TREE, format_tree
from covey_agents.workspace.store import EMPTY_FOLDER, FOLDER, Entry, Store
from covey_agents.workspace.trees import MAX_CHAIN, Shipment, Trees
from tests.support.stack import write_files
from tests.support.trees import refused


@pytest.fixture
async def bus(client):
    async with client() as covey:
        covey.bus.shared = True
        yield covey.bus


async def shipment(bus, tree):
    return msgspec.json.decode(await bus.bucket("trees").get(tree), type=Shipment)


async def test_a_tree_travels_whole_once_and_then_as_differences(bench, bus, make_repo, tmp_path):
    root = make_repo({"big": os.urandom(200_000), "a": "1"})
    here, there = Trees(bench.store), Trees(Store.at(tmp_path / "there"))
    await here.share(bus, bench.snapshot(root).tree)
    write_files(root, {"a": "2"})
    second = bench.snapshot(root).tree
    await here.share(bus, second)
    await there.fetch(bus, second)
    edited = there.store.write(second, {"b": b"3", "e": EMPTY_FOLDER})
    await there.share(bus, edited, second)
    await here.fetch(bus, edited)
    assert [here.store.read(edited, name) for name in "ab"] == [b"2", b"3"]
    for tree in (second, edited):
        [part] = (await shipment(bus, tree)).parts
        assert len(await bus.blobs.get(part)) < 1000


async def test_a_long_line_of_edits_needs_few_packs(bench, bus, make_repo, tmp_path):
    here, tree = Trees(bench.store), bench.snapshot(make_repo({"a": os.urandom(8)})).tree
    await here.share(bus, tree)
    for n in range(MAX_CHAIN + 2):
        base, tree = tree, here.store.write(tree, {str(n): b"%d" % n})
        await here.share(bus, tree, base)
    assert len((await shipment(bus, tree)).chain) < 5
    late = Trees(Store.at(tmp_path / "late"))
    await late.fetch(bus, tree)
    assert late.store.diff(base, tree) == here.store.diff(base, tree)
    assert late.store.files(tree) == here.store.files(tree)


async def test_what_arrives_is_distrusted(bench, bus, make_repo, tmp_path):
    here, there = Trees(bench.store), Trees(Store.at(tmp_path / "there"))
    base = bench.snapshot(make_repo({"a": os.urandom(8)})).tree
    with refused("not_found", "not on the bus"):
        await there.fetch(bus, base)
    with refused("invalid_input"):
        await there.fetch(bus, "../config")
    await here.share(bus, base)

    partial = here.store.write(base, {"b": b"2"})
    await here.share(bus, partial, base)
    cut = Shipment((await shipment(bus, partial)).parts, chain=[])
    await bus.bucket("trees").put(partial, msgspec.json.encode(cut))
    with refused("corrupt", "incomplete"):
        await there.fetch(bus, partial)

    bad = str(here.store.repository.odb.write(TREE, format_tree({".git": Entry(base, FOLDER)})))
    await here.share(bus, bad)
    with refused("forbidden_path"):
        await there.fetch(bus, bad)
