"""Qdrant, embedded or as a server, behind one interface."""

import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import qdrant_edge as edge
from filelock import FileLock, Timeout

from covey_protocol.errors import Code, CoveyError

if TYPE_CHECKING:
    from qdrant_client import QdrantClient

UNUSED_SECONDS = 30 * 86400
HANDOVER_SECONDS = 2
"""For a last owner that is on its way out."""

Payload = dict[str, Any]
Neighbour = tuple[Payload, float]


class Point(NamedTuple):
    id: int
    vector: list[float]
    payload: Payload


class Collection(Protocol):
    """Vectors of one model. It comes into being with its first point, and is empty until then."""

    def exists(self) -> bool: ...
    def upsert(self, points: Sequence[Point]) -> None: ...
    def payloads(self, ids: Sequence[int]) -> dict[int, Payload]: ...
    def relabel(self, payloads: Mapping[int, Payload]) -> None: ...
    def nearest(self, vector: list[float], limit: int, least: float) -> list[Neighbour]: ...
    def ids(self) -> set[int]: ...
    def delete(self, ids: Sequence[int]) -> None: ...
    def close(self) -> None: ...


class EdgeCollection:
    """Searched exactly: at the sizes allowed, a graph costs more to build than it saves."""

    def __init__(self, folder: Path) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._folder, self._lock = folder, FileLock(f"{folder}.lock", timeout=HANDOVER_SECONDS)
        self._shard: edge.EdgeShard | None = None
        try:
            self._lock.acquire()
        except Timeout:
            raise CoveyError(
                Code.CONFLICT, "another indexer has it open; try again in a minute"
            ) from None
        if folder.exists():
            folder.touch()
            try:
                self._shard = edge.EdgeShard.load(str(folder))
            except Exception:  # Edge raises nothing narrower. Vectors are derived: start again.
                shutil.rmtree(folder)

    def exists(self) -> bool:
        return self._shard is not None

    def upsert(self, points: Sequence[Point]) -> None:
        if self._shard is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            vectors = edge.EdgeVectorParams(len(points[0].vector), edge.Distance.Cosine)
            config = edge.EdgeConfig(vectors=vectors, max_search_threads=1, wal_enabled=False)
            self._shard = edge.EdgeShard.create(str(self._folder), config)
        self._update([edge.UpdateOperation.upsert_points([edge.Point(*each) for each in points])])

    def payloads(self, ids: Sequence[int]) -> dict[int, Payload]:
        records = self._shard.retrieve(list(ids), True, False) if self._shard else []
        return {int(record.id): record.payload or {} for record in records}

    def relabel(self, payloads: Mapping[int, Payload]) -> None:
        self._update([edge.UpdateOperation.overwrite_payload([i], p) for i, p in payloads.items()])

    def nearest(self, vector: list[float], limit: int, least: float) -> list[Neighbour]:
        request = edge.QueryRequest(
            limit, query=edge.Query.Nearest(vector), with_payload=True, score_threshold=least
        )
        points = self._shard.query(request) if self._shard else []
        return [(point.payload or {}, point.score) for point in points]

    def ids(self) -> set[int]:
        if self._shard is None:
            return set()
        count = self._shard.count(edge.CountRequest())
        records, _ = self._shard.scroll(edge.ScrollRequest(limit=count + 1, with_payload=False))
        return {int(record.id) for record in records}

    def delete(self, ids: Sequence[int]) -> None:
        self._update([edge.UpdateOperation.delete_points(list(ids))])

    def close(self) -> None:
        if self._shard:
            self._shard.close()
        self._lock.release()

    def _update(self, operations: list[edge.UpdateOperation]) -> None:
        if self._shard and operations:
            for operation in operations:
                self._shard.update(operation)
            self._shard.flush()


def drop_unused(folder: Path) -> None:
    """Removes the shards of repositories and models that are no longer asked about."""
    for shard in folder.glob("*/"):
        if time.time() - shard.stat().st_mtime > UNUSED_SECONDS:
            shutil.rmtree(shard, ignore_errors=True)
            Path(f"{shard}.lock").unlink(missing_ok=True)


class ServerCollection:
    PAGE = 10_000

    def __init__(self, client: "QdrantClient", name: str) -> None:
        from qdrant_client import models

        self._client, self._name, self._models = client, name, models
        self._exists = False

    def exists(self) -> bool:
        self._exists = self._exists or self._client.collection_exists(self._name)
        return self._exists

    def upsert(self, points: Sequence[Point]) -> None:
        models = self._models
        if not self.exists():
            size, cosine = len(points[0].vector), models.Distance.COSINE
            self._client.create_collection(
                self._name, models.VectorParams(size=size, distance=cosine)
            )
        self._client.upsert(self._name, [models.PointStruct(**each._asdict()) for each in points])

    def payloads(self, ids: Sequence[int]) -> dict[int, Payload]:
        records = self._client.retrieve(self._name, ids) if self.exists() else []
        return {int(record.id): record.payload or {} for record in records}

    def relabel(self, payloads: Mapping[int, Payload]) -> None:
        models = self._models
        changes = [models.SetPayload(payload=new, points=[id]) for id, new in payloads.items()]
        if operations := [models.OverwritePayloadOperation(overwrite_payload=c) for c in changes]:
            self._client.batch_update_points(self._name, operations)

    def nearest(self, vector: list[float], limit: int, least: float) -> list[Neighbour]:
        if not self.exists():
            return []
        found = self._client.query_points(
            self._name, vector, limit=limit, with_payload=True, score_threshold=least
        )
        return [(point.payload or {}, point.score) for point in found.points]

    def ids(self) -> set[int]:
        found: set[int] = set()
        offset = None
        while self.exists():
            records, offset = self._client.scroll(
                self._name, limit=self.PAGE, offset=offset, with_payload=False
            )
            found.update(int(record.id) for record in records)
            if offset is None:
                break
        return found

    def delete(self, ids: Sequence[int]) -> None:
        if self.exists():
            self._client.delete(self._name, list(ids))

    def close(self) -> None:
        """The client is shared, and has nothing to save."""
