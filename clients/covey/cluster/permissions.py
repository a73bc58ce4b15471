"""The subjects that each kind of member may use. Whatever is not listed, the server refuses."""

from collections.abc import Iterable
from typing import get_args

from covey_bus import collector, layout
from covey_bus.blobs import STREAM as BLOB_STREAM
from covey_bus.layout import BLOBS, LOG, bucket_stream, bucket_subject
from covey_protocol import subjects
from covey_protocol.capability import BUILT_IN_ROLES, Lane
from covey_protocol.subjects import CLIENT, CONTROL, COORDINATOR, OBSERVER, OPERATOR, SHARED

PEOPLE = (CLIENT, OPERATOR, OBSERVER)

HALTS, DECISIONS = (f"g.*.{CONTROL}.ev.{kind}.*" for kind in ("halt", "decision"))

# The roles whose capabilities a built-in role calls. Those that follow a plan or a model call any.
CALLEES = {
    **dict.fromkeys(("search", "executor"), ("search", "indexer")),
    "indexer": ("search", "indexer", "reasoning"),
}
READ_BY_ALL = ("agents", "capabilities", "trees", "archive", "volumes")
READ = {
    **dict.fromkeys(PEOPLE, ("goals",)),
    COORDINATOR: ("goals", "indexes"),
    **dict.fromkeys(("search", "indexer"), ("indexes", "memories")),
    "executor": ("indexes",),
}
WRITTEN = {
    **dict.fromkeys((CLIENT, OPERATOR), ("goals",)),
    COORDINATOR: ("goals", "archive", "volumes"),
    "indexer": ("indexes", "memories"),
}

Permissions = dict[str, dict[str, list[str]]]


def inbox_prefix(member: str) -> str:
    return f"_INBOX.{member}"


def permissions(member: str, role: str, agent_roles: Iterable[str], trusted: bool) -> Permissions:
    """A `trusted` plug-in may make calls outside a goal, where only the caller judges them."""
    publish, subscribe = _reading(role), [f"{inbox_prefix(member)}.>", subjects.live("g.>")]
    if role != OBSERVER:
        publish += _writing(role)
    if role in PEOPLE:
        subscribe += [subjects.progress("*"), bucket_subject("goals", ">")]
    else:
        publish += _serving(role)
        calls = f"covey.call.{role}.>"
        subscribe += [calls, subjects.handed(calls), subjects.STOP]
    if role in (*BUILT_IN_ROLES, CLIENT, OPERATOR) or trusted:
        publish += [f"covey.call.{callee}.>" for callee in CALLEES.get(role, "*")]
    # A scan's consumer has a random name, so other roles' queues must be shut out one by one.
    foreign = [queue for other in agent_roles if other != role for queue in _queues(other)]
    denied = [f"$JS.API.CONSUMER.{v}.{LOG}.{q}" for q in foreign for v in ("MSG.NEXT", "DELETE")]
    return {"publish": {"allow": publish, "deny": denied}, "subscribe": {"allow": subscribe}}


def _reading(role: str) -> list[str]:
    buckets = map(bucket_stream, (*READ_BY_ALL, *READ.get(role, ())))
    allowed = ["$JS.API.INFO", "$JS.API.STREAM.INFO.*", f"$JS.API.CONSUMER.INFO.{LOG}.*"]
    # Never DIRECT.GET, which sends a stored message's bytes to any subject that the asker names.
    for stream in (LOG, BLOB_STREAM, *buckets):
        allowed += [
            f"$JS.API.STREAM.MSG.GET.{stream}",
            f"$JS.API.CONSUMER.CREATE.{stream}",
            f"$JS.API.CONSUMER.MSG.NEXT.{stream}.*",
            f"$JS.API.CONSUMER.DELETE.{stream}.*",
        ]
    # A plug-in may read blobs with its NATS library's object store.
    downloads = [f"$JS.API.CONSUMER.{verb}.{BLOB_STREAM}.>" for verb in ("CREATE", "INFO")]
    return [*allowed, *downloads, "$JS.FC.>"]


def _writing(role: str) -> list[str]:
    allowed = ["_INBOX.>", subjects.STOP, f"$O.{BLOBS}.>"]
    allowed += [bucket_subject(name, ">") for name in ("trees", *WRITTEN.get(role, ()))]
    if role in (CLIENT, OPERATOR):
        allowed += [subjects.ALL_GOALS, HALTS]
    if role == OPERATOR:
        allowed += [DECISIONS]
    if role == COORDINATOR:
        # It denies an approval that nobody answers, and halts a goal that is out of time.
        allowed += [HALTS, DECISIONS]
        allowed += ["$JS.API.STREAM.CREATE.*", f"$JS.ACK.{LOG}.>"]
        # It archives goals, and collects what they do not need.
        buckets = map(bucket_stream, ("goals", "archive", *collector.BUCKETS))
        allowed += [f"$JS.API.STREAM.PURGE.{stream}" for stream in (LOG, BLOB_STREAM, *buckets)]
        allowed += [f"$JS.API.STREAM.MSG.DELETE.{stream}" for stream in (LOG, BLOB_STREAM)]
    return allowed


def _serving(role: str) -> list[str]:
    allowed = [f"g.*.{role}.ev.>", f"g.*.{role}.note.*", f"g.*.{SHARED}.value.>"]
    allowed += [subjects.progress("*")]
    allowed += [bucket_subject(name, f"{role}.*") for name in ("agents", "capabilities")]
    for callee in CALLEES.get(role, "*"):
        allowed += [f"g.*.{role}.task.{callee}.>", subjects.handed(f"covey.call.{callee}.>")]
    for queue in _queues(role):
        allowed += [f"$JS.API.CONSUMER.DURABLE.CREATE.{LOG}.{queue}"]
        # Newer servers put a domain and an account before the stream.
        allowed += [f"$JS.ACK.{LOG}.{queue}.>", f"$JS.ACK.*.*.{LOG}.{queue}.>"]
    return allowed


def _queues(role: str) -> list[str]:
    own = [layout.GOALS_QUEUE] if role == COORDINATOR else []
    return own + [layout.lane_queue(role, lane) for lane in get_args(Lane)]
