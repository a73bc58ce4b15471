"""The faults. The seed fixes their order, their victims and how long each lasts."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from random import Random

from benchmarks.chaos import network
from benchmarks.chaos.fleet import ROLES, Fleet, Process

# Longer than a lease, so that a frozen agent wakes to find its work taken over.
FREEZE_SECONDS = (2.5, 4.0)
DOWN_SECONDS = (0.2, 1.0)
PAUSE_SECONDS = (0.5, 2.0)
LEADER_DOWN_SECONDS = 8
PARTITION_SECONDS = 15
RECOVERY_SECONDS = 15


class Faults:
    def __init__(self, fleet: Fleet, seed: int, leader: Callable[[], Awaitable[int]]) -> None:
        self._fleet, self._seed, self._leader = fleet, seed, leader
        self.done: Counter[str] = Counter()
        self.each_dealt = asyncio.Event()
        """Set once every kind of fault has happened."""
        self._tried: set[str] = set()

    async def deal(self) -> None:
        """Until cancelled. Each kind of process has its own stream of faults, and they overlap."""
        async with asyncio.TaskGroup() as group:
            for role in ROLES:
                group.create_task(self._harass(role))
            replicated = len(self._fleet.servers) > 1
            group.create_task(self._depose() if replicated else self._harass("server"))

    async def _harass(self, kind: str) -> None:
        random = Random(f"{self._seed}/{kind}")
        victims = [p for p in (*self._fleet.agents, *self._fleet.servers) if p.kind == kind]
        slowness = 3 if kind == "server" else 1.5
        faults = [(self._kill, DOWN_SECONDS), (self._freeze, FREEZE_SECONDS)]
        while True:
            for fault, seconds in random.sample(faults, 2):
                await asyncio.sleep(random.uniform(*PAUSE_SECONDS) * slowness)
                await fault(victim := random.choice(victims), random.uniform(*seconds))
                # Or on a slow machine, processes would be killed faster than they can start.
                await victim.ready()
            self._round_over(kind)

    async def _depose(self) -> None:
        random = Random(f"{self._seed}/leader")
        while True:
            await asyncio.sleep(random.uniform(*PAUSE_SECONDS))
            await self._kill(self._fleet.servers[await self._leader()], LEADER_DOWN_SECONDS)
            await self._recover()
            await self._partition(await self._leader())
            self._round_over("server")
            await self._recover()

    async def _recover(self) -> None:
        """Three replicas outlive one fault at a time, so the last must be over."""
        await self._leader()
        await asyncio.sleep(RECOVERY_SECONDS)

    def _round_over(self, kind: str) -> None:
        self._tried.add(kind)
        if len(self._tried) > len(ROLES):
            self.each_dealt.set()

    async def _kill(self, victim: Process, seconds: float) -> None:
        self.done[f"{victim.kind} killed"] += 1
        victim.afflicted = True
        victim.kill()
        try:
            await asyncio.sleep(seconds)
        finally:
            victim.start()
            victim.afflicted = False

    async def _freeze(self, victim: Process, seconds: float) -> None:
        self.done[f"{victim.kind} frozen"] += 1
        victim.freeze(True)
        try:
            await asyncio.sleep(seconds)
        finally:
            victim.freeze(False)

    async def _partition(self, host: int) -> None:
        self.done["leader's host cut off"] += 1
        network.plug(host, False)
        try:
            await asyncio.sleep(PARTITION_SECONDS)
        finally:
            network.plug(host, True)
