"""Memories, and the bucket that keeps them. It is apart from the index, and outlives it."""

import time
from contextlib import suppress
from hashlib import sha256
from typing import Literal

import msgspec
from msgspec import Struct

from covey_agents.workspace.secrets import PRIVATE_KEY
from covey_bus.bus import Bus
from covey_protocol.errors import Code, CoveyError
from covey_protocol.workspace import Workspace

FORMAT = 1
MOST_CHARACTERS = 4_000
MOST_NOTES = 5_000
MOST_LESSONS = 200

USER = "user"
Kind = Literal["note", "lesson", "convention"]


class Memory(Struct, frozen=True):
    id: str
    kind: Kind
    text: str
    origin: str
    """`user`, `goal ID`, a file's path or `recent commits`. Only the first is the user's word."""
    created: float | None = None


class _Record(Struct, frozen=True):
    v: int
    memory: Memory | None
    """None marks a convention as forgotten: its source would bring it back."""


class Kept(Struct, frozen=True):
    memories: list[Memory]
    """The newest first."""
    forgotten: set[str]


def memory_id(subject: str) -> str:
    return sha256(" ".join(subject.split()).encode(errors="replace")).hexdigest()[:10]


def note(text: str, origin: str) -> Memory:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if not text:
        raise CoveyError(Code.INVALID_INPUT, "the memory is empty: say what to remember")
    if len(text) > MOST_CHARACTERS:
        raise CoveyError(
            Code.TOO_LARGE, f"the memory has {len(text)} characters; the limit is {MOST_CHARACTERS}"
        )
    if PRIVATE_KEY.search(text.encode()):
        raise CoveyError(Code.INVALID_INPUT, "that is a private key, and memories go to the model")
    return Memory(memory_id(text), "note", text, origin, round(time.time(), 3))


class Memories:
    """Those of one repository. Each has a key of its own, so writers never conflict."""

    def __init__(self, bus: Bus, workspace: Workspace) -> None:
        self._bucket = bus.bucket("memories")
        self._prefix = f"{workspace.memories or workspace.repo}.memory."

    async def read(self) -> Kept:
        kept = Kept([], set())
        for key, data in reversed((await self._bucket.items(self._prefix)).items()):
            # What a later version wrote is left for it to read.
            with suppress(msgspec.DecodeError):
                record = msgspec.json.decode(data, type=_Record)
                if record.memory is None:
                    kept.forgotten.add(key.removeprefix(self._prefix))
                elif record.v <= FORMAT:
                    kept.memories.append(record.memory)
        return kept

    async def add(self, memory: Memory) -> Memory:
        """Lessons make room for themselves. A note is never dropped unasked."""
        others = {
            each.id: each for each in (await self.read()).memories if each.kind == memory.kind
        }
        same = others.pop(memory.id, None)
        if same and same.origin == USER:
            return same
        if memory.kind == "lesson":
            for oldest in list(others.values())[MOST_LESSONS - 1 :]:
                await self.forget(oldest)
        elif len(others) >= MOST_NOTES:
            raise CoveyError(
                Code.TOO_LARGE, f"this repository has {MOST_NOTES} notes: forget some first"
            )
        await self._put(memory.id, memory)
        return memory

    async def forget(self, memory: Memory) -> None:
        if memory.kind == "convention":
            await self._put(memory.id, None)
        else:
            await self._bucket.delete(self._prefix + memory.id)

    async def _put(self, name: str, memory: Memory | None) -> None:
        await self._bucket.put(self._prefix + name, msgspec.json.encode(_Record(FORMAT, memory)))
