"""Moves trees between machines that share no disk: once whole, then only what differs."""

import asyncio
from typing import Literal

import msgspec
from msgspec import Struct

from covey_agents.workspace.objects import check_id
from covey_agents.workspace.store import EMPTY_TREE, Store
from covey_bus.bus import Bus
from covey_protocol.errors import Code, CoveyError

BUCKET = "trees"
PART_BYTES = 16 << 20
# The most packs that a machine with nothing must fetch for one tree.
MAX_CHAIN = 32
MAX_LOOSE_PACK_BYTES = 64 << 10


class Shipment(Struct, frozen=True):
    """A pack that makes a tree out of the one before it."""

    parts: list[str]
    chain: list[str]
    """The trees that must be fetched first, the whole one leading."""
    version: Literal[1] = 1


class Trees:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._arriving: dict[str, asyncio.Task[None]] = {}

    async def fetch(self, bus: Bus, tree: str) -> None:
        """Makes `tree` readable in the store."""
        if not bus.shared or tree == EMPTY_TREE or self.store.renew(tree):
            return
        if tree not in self._arriving:
            task = self._arriving[tree] = asyncio.create_task(self._download(bus, tree))
            task.add_done_callback(lambda _: self._arriving.pop(tree))
        await asyncio.shield(self._arriving[tree])

    async def share(self, bus: Bus, tree: str, base: str | None = None) -> None:
        """Lets other machines fetch `tree`. `base` is the tree that it was made from."""
        if not bus.shared or tree in (base, EMPTY_TREE):
            return
        self.store.lease(tree)
        if await bus.bucket(BUCKET).renew(check_id(tree)):
            return
        chain = await self._chain(bus, base or self.store.parent(tree))
        pack = memoryview(await asyncio.to_thread(self._pack, tree, chain[-1:]))
        starts = range(0, len(pack), PART_BYTES)
        parts = [await bus.blobs.put(bytes(pack[at : at + PART_BYTES])) for at in starts]
        await bus.bucket(BUCKET).put(tree, msgspec.json.encode(Shipment(parts, chain)))

    async def _chain(self, bus: Bus, base: str | None) -> list[str]:
        at_hand = base and self.store.renew(base) and await bus.bucket(BUCKET).renew(base)
        if not (base and at_hand and (shipment := await self._shipment(bus, base))):
            return []
        chain = [*shipment.chain, base]
        if len(chain) < MAX_CHAIN:
            return chain
        return chain[:1] if self.store.renew(chain[0]) else []

    async def _shipment(self, bus: Bus, tree: str) -> Shipment | None:
        stored = await bus.bucket(BUCKET).get(check_id(tree))
        try:
            return msgspec.json.decode(stored, type=Shipment) if stored else None
        except msgspec.DecodeError as error:
            raise CoveyError(Code.CORRUPT, f"the record of tree {tree} is bad: {error}") from None

    async def _download(self, bus: Bus, tree: str) -> None:
        missing: dict[str, Shipment] = {}
        wanted = [tree]
        while wanted and not self.store.renew(wanted[0]):
            shipment = await self._shipment(bus, wanted[0])
            if shipment is None or wanted[0] in missing:
                raise CoveyError(Code.NOT_FOUND, f"tree {wanted[0]} is not on the bus")
            missing[wanted[0]], wanted = shipment, shipment.chain[-1:]
        for step, shipment in reversed(missing.items()):
            pack = b"".join([await bus.blobs.get(digest) for digest in shipment.parts])
            await asyncio.to_thread(self._unpack, step, shipment.chain[-1:], pack)

    def _pack(self, tree: str, bases: list[str]) -> bytes:
        wanted = "".join([f"{tree}\n", *(f"^{base}\n" for base in bases)]).encode()
        return self.store.git.run("pack-objects", "--revs", "--stdout", "--window=0", stdin=wanted)

    def _unpack(self, tree: str, bases: list[str], pack: bytes) -> None:
        """Git hashes what arrives, so a pack cannot lie about content, only lack some."""
        git, small = self.store.git, len(pack) < MAX_LOOSE_PACK_BYTES
        with self.store.in_use():
            git.run(*(("unpack-objects", "-q") if small else ("index-pack", "--stdin")), stdin=pack)
            self.store.changes(bases[0] if bases else EMPTY_TREE, tree)  # Checks every name.
            ends = (tree, *(f"^{base}" for base in bases))
            if git.run("rev-list", "--objects", "--quiet", "--missing=print", *ends):
                raise CoveyError(Code.CORRUPT, f"tree {tree} arrived incomplete")
            self.store.lease(tree)
