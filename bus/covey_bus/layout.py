"""The streams and buckets that Covey keeps on a server."""

import asyncio
from typing import Any

from covey_bus.connection import NO_STREAM, Connection, JetStreamError
from covey_protocol import subjects
from covey_protocol.errors import Code, CoveyError

LOG = "COVEY"
BLOBS = "covey_blobs"
GOALS_QUEUE = "goals"
LIVENESS_SECONDS = 6
ACK_WAIT_SECONDS = 2
KEEP_SECONDS = 7 * 24 * 3600
"""How long a blob, or a record that names blobs, stays although no goal needs it."""
REUSE_SECONDS = KEEP_SECONDS // 2
"""Whoever reuses an older one writes it again first, so that it cannot be collected under them."""
SYNCS_SINCE = (2, 10)
"""An older server refuses to start with `sync_interval`."""
FREES_CONSUMERS_SINCE = (2, 10)
"""An older server keeps each consumer that it ever had, and tells it of every matching write."""
REPLICATES_SINCE = (2, 10)
"""An older server that is cut off as leader keeps writes that its replicas never agreed to."""

BUCKETS: dict[str, dict[str, Any]] = {
    # In memory, so that heartbeats never wake the disk.
    "agents": {"storage": "memory", "max_age": LIVENESS_SECONDS * 10**9},
    "capabilities": {},
    "goals": {},
    "archive": {},
    "volumes": {},
    "trees": {},
    "indexes": {},
    "memories": {},
}


def lane_queue(role: str, lane: str) -> str:
    return f"{role}_{lane}"


def queue_holding(subject: str) -> str | None:
    """The queue that hands out this fact, if it is a goal or a queued task."""
    match subject.split(".")[3:]:
        case ["goal", _]:
            return GOALS_QUEUE
        case ["task", role, lane, _] if lane != subjects.PINNED:
            return lane_queue(role, lane)
    return None


def bucket_stream(name: str) -> str:
    return f"KV_covey_{name}"


def bucket_subject(name: str, key: str) -> str:
    return f"$KV.covey_{name}.{key}"


def streams(replicas: int) -> list[dict[str, Any]]:
    common = {"storage": "file", "num_replicas": replicas, "discard": "new"}
    store = common | {"allow_direct": True}
    buckets = [
        store
        | {"name": bucket_stream(name), "subjects": [bucket_subject(name, ">")]}
        | {"max_msgs_per_subject": 1, "deny_delete": True}
        | options
        for name, options in BUCKETS.items()
    ]
    blobs = store | {
        "name": f"OBJ_{BLOBS}",
        "subjects": [f"$O.{BLOBS}.C.>", f"$O.{BLOBS}.M.>"],
        # Object stores need it. No bucket has it, since one header would empty the whole bucket.
        "allow_rollup_hdrs": True,
    }
    log = common | {
        "name": LOG,
        "subjects": [subjects.ALL_FACTS],
        "republish": {"src": subjects.ALL_FACTS, "dest": subjects.live(subjects.ALL_FACTS)},
    }
    return [log, blobs, *buckets]


async def ensure_layout(connection: Connection) -> None:
    """Creates what is missing. An operator's own settings on what exists are left alone."""
    replicates = connection.server_version >= REPLICATES_SINCE
    for config in streams(3 if connection.is_clustered and replicates else 1):
        while not (copies := await copies_of(connection, config["name"])):
            if connection.address.creates_layout:
                await connection.api(f"STREAM.CREATE.{config['name']}", config)
            else:
                await asyncio.sleep(0.25)
        if copies > 1 and not replicates:
            raise CoveyError(
                Code.INVALID_CONFIG,
                f"the stream {config['name']} has {copies} replicas, which can lose goals on "
                "nats-server before 2.10: upgrade the servers, or give it one",
            )


async def copies_of(connection: Connection, stream: str) -> int:
    """On how many servers it is kept: 0 if it does not exist."""
    try:
        return int((await connection.api(f"STREAM.INFO.{stream}"))["config"]["num_replicas"])
    except JetStreamError as error:
        if error.number != NO_STREAM:
            raise
        return 0
