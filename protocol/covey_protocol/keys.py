"""A key is a place in a goal's call tree: `run:revision:step:attempt`, then `/call` a level."""

import re
from typing import NamedTuple

# Safe as one token of a subject.
NAME = re.compile(r"[\w-]{1,64}")
# Safe in a consumer's name and a KV key too.
ASCII_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
MAX_DEPTH = 16

# Marks the coordinator's own calls; no step's id can start with it. Never `@`: between the servers
# of a 2.9 cluster, a stored message's subject is cut off at its last one.
OWN = "+"
PLAN, PLAN_APPROVAL, MERGE, CHECK, SUMMARY = "+plan", "+approve", "+merge", "+check", "+summary"


class Place(NamedTuple):
    run: int
    revision: int
    step: str
    attempt: int


def step_key(run: int, revision: int, step: str, attempt: int = 0) -> str:
    return f"{run}:{revision}:{step}:{attempt}"


def place_of(key: str) -> Place:
    run, revision, step, attempt = root_of(key).split(":")
    return Place(int(run), int(revision), step, int(attempt))


def root_of(key: str) -> str:
    return key.partition("/")[0]


def is_root(key: str) -> bool:
    return "/" not in key
