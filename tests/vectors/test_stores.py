"""One contract, for the embedded engine and for the server's client."""

import os

import pytest

from covey_agents.index.vectors.stores import EdgeCollection, Point, ServerCollection, drop_unused
from covey_protocol.errors import CoveyError

LARGEST_ID = 2**63 - 1
POINTS = [
    Point(1, [1.0, 0.0, 0.0], {"path": "a.py", "symbol": "é", "kind": "function"}),
    Point(2, [0.0, 2.0, 0.0], {"path": "b.py"}),
    Point(LARGEST_ID, [3.0, 3.0, 0.0], {"path": "c.py"}),
]


@pytest.fixture(params=["edge", "client"])
def collection(request, tmp_path):
    if request.param == "edge":
        opened = EdgeCollection(tmp_path / "shard")
    else:
        from qdrant_client import QdrantClient

        opened = ServerCollection(QdrantClient(":memory:"), "shard")
    yield opened
    opened.close()


def test_it_is_empty_before_its_first_point(collection):
    collection.delete([1])
    collection.relabel({})
    assert not collection.exists()
    assert collection.nearest([1.0, 0.0], 5, 0) == []
    assert (collection.payloads([1]), collection.ids()) == ({}, set())


def test_nearest_is_by_cosine_with_payloads(collection):
    collection.upsert(POINTS)
    found = collection.nearest([5.0, 0.0, 0.0], 2, 0)
    assert [payload for payload, _ in found] == [POINTS[0].payload, POINTS[2].payload]
    assert [score for _, score in found] == pytest.approx([1, 0.5**0.5], abs=1e-3)
    assert collection.nearest([5.0, 0.0, 0.0], 2, least=0.8) == found[:1]


def test_points_are_replaced_relabelled_and_deleted(collection, monkeypatch):
    monkeypatch.setattr(ServerCollection, "PAGE", 1)
    collection.upsert(POINTS)
    collection.upsert(POINTS[:1])
    collection.relabel({1: {"path": "moved.py"}})
    collection.delete([2])
    assert collection.ids() == {1, LARGEST_ID}
    assert collection.payloads([1, 2, 99]) == {1: {"path": "moved.py"}}
    assert collection.nearest([1.0, 0.0, 0.0], 1, 0)[0][0] == {"path": "moved.py"}


def test_a_shard_has_one_owner_at_a_time_and_outlives_it(tmp_path):
    first = EdgeCollection(tmp_path / "shard")
    first.upsert(POINTS)
    with pytest.raises(CoveyError, match="another indexer"):
        EdgeCollection(tmp_path / "shard")
    first.close()
    assert EdgeCollection(tmp_path / "shard").ids() == {1, 2, LARGEST_ID}


def test_a_damaged_shard_starts_again(tmp_path):
    first = EdgeCollection(tmp_path / "shard")
    first.upsert(POINTS)
    first.close()
    for path in (tmp_path / "shard").rglob("*.json"):
        path.write_text("{")
    second = EdgeCollection(tmp_path / "shard")
    second.upsert(POINTS[:1])
    assert second.ids() == {1}


def test_shards_that_nobody_uses_are_dropped(tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
    os.utime(tmp_path / "old", (0, 0))
    drop_unused(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["new"]
