"""An agent's life on the bus. The built-in agents and plug-ins are written on the same class."""

import asyncio
import ctypes
import gc
import os
import signal
import socket
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, TypeVar

import structlog

from covey_bus.address import Address
from covey_bus.bus import Bus
from covey_bus.declaration import Background, Declaration
from covey_bus.heartbeat import Heartbeat
from covey_bus.layout import LOG, copies_of, ensure_layout, lane_queue
from covey_bus.queue import Queue
from covey_bus.slots import Slots
from covey_bus.worker import Worker
from covey_protocol import subjects
from covey_protocol.capability import AgentCard, Lane, LaneLoad
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import VERSION

log = structlog.get_logger()

T = TypeVar("T")

IDLE_SECONDS = 60
DRAIN_SECONDS = 30


class Threads(ThreadPoolExecutor):
    """An asyncio future cannot hold `StopIteration`, so whoever awaited one would wait for ever."""

    def submit(self, work: Callable[..., T], /, *args: Any, **keywords: Any) -> Future[T]:
        def guarded() -> T:
            try:
                return work(*args, **keywords)
            except StopIteration as error:
                raise RuntimeError("StopIteration was raised") from error

        return super().submit(guarded)


class Agent(Declaration):
    def __init__(
        self,
        role: str,
        *,
        concurrency: int | Mapping[str, int] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """Processes with the same role share its work. `concurrency` is per lane."""
        super().__init__(role, concurrency, labels)
        self.drain_seconds: float = DRAIN_SECONDS
        self.ready = asyncio.Event()
        """Set once the agent takes calls."""
        self.heartbeat: Heartbeat
        self._stopping, self._hurry = asyncio.Event(), asyncio.Event()

    def stop(self) -> None:
        """Takes no more calls, and finishes those it has. A second time, hands them back."""
        if self._stopping.is_set():
            self._hurry.set()
        self._stopping.set()

    def run_on(self, address: Address) -> None:
        """Serves until SIGTERM or Ctrl-C, then drains."""

        async def main() -> None:
            loop = asyncio.get_running_loop()
            loop.set_default_executor(Threads(sum(self.slots.values())))
            for number in (signal.SIGTERM, signal.SIGINT):
                loop.add_signal_handler(number, self.stop)
            await self.serve(address)

        # Messages come and go by the thousand, and the collector's defaults spend a fifth of the
        # time looking at them and at everything that was imported.
        gc.freeze()
        gc.set_threshold(100_000, 3, 10)
        asyncio.run(main())

    async def serve(self, address: Address) -> None:
        lanes = {c.route.lane: Slots(self.slots[c.route.lane]) for c in self.capabilities.values()}
        async with Bus(address, self.role, patience=10) as bus, AsyncExitStack() as lifetime:
            await self._register(bus)
            bus.connection.patience = float("inf")
            self.heartbeat = Heartbeat(address, lambda: self._card(lanes, worker))
            worker = Worker(bus, self, lanes, self.heartbeat)
            await lifetime.enter_async_context(bus.hear(subjects.STOP, worker.running.stop))
            jobs = [*self._background, self._restore, lambda _: self._cool()]
            for job in (*jobs, lambda _: worker.recheck()):
                lifetime.push_async_callback(_finish, asyncio.create_task(_keep_up(job, bus)))
            self.heartbeat.start()
            lifetime.callback(self.heartbeat.stop)
            async with AsyncExitStack() as intake:
                await self._take_calls(bus, worker, lanes, intake)
                await bus.registry.announce(self._card(lanes, worker))
                log.info("agent ready", agent=self.id, bus=str(address))
                self.ready.set()
                await self._stopping.wait()
            await self._drain(bus, worker, lanes)
        # It may serve again, even on another event loop.
        self.ready, self._stopping, self._hurry = (asyncio.Event() for _ in range(3))

    async def _register(self, bus: Bus) -> None:
        creates = bus.connection.address.creates_layout
        if not creates and not await copies_of(bus.connection, LOG):
            log.info("waiting for a coordinator to create the streams")
        laying_out = asyncio.create_task(ensure_layout(bus.connection))
        while not laying_out.done():
            if self._stopping.is_set():
                await _finish(laying_out)
                raise CoveyError(Code.CANCELLED, "stopped before the bus was ready")
            await asyncio.wait([laying_out], timeout=0.1)
        laying_out.result()
        directory = await bus.registry.directory()
        for name in self.capabilities:
            if (
                directory.is_served(name)
                and (owner := directory.known[name].route.role) != self.role
            ):
                raise CoveyError(
                    Code.ALREADY_EXISTS, f"the '{owner}' agent already offers '{name}'"
                )
        await bus.registry.publish(self.capabilities.values())

    async def _take_calls(
        self, bus: Bus, worker: Worker, lanes: Mapping[Lane, Slots], intake: AsyncExitStack
    ) -> None:
        for lane, slots in lanes.items():
            name, subject = lane_queue(self.role, lane), subjects.queue(self.role, lane)
            queue = Queue(bus.connection, name, subject, slots.room, partial(worker.take, lane))
            slots.on_free = queue.poke
            await queue.create()
            intake.push_async_callback(_finish, asyncio.create_task(queue.serve()))
        inboxes = [subjects.call(self.role, name) for name in self.capabilities]
        for subject in (*inboxes, subjects.call_on(self.role, self.id)):
            await intake.enter_async_context(bus.hear(subject, worker.receive, self.role))
            handed = subjects.handed(subject)
            await intake.enter_async_context(bus.hear(handed, worker.receive_pinned, self.role))
        for number, (pattern, subscriber) in enumerate(self._subscribers):
            await intake.enter_async_context(
                bus.log.share(pattern, f"{self.role}-{number}", subscriber)
            )

    async def _drain(self, bus: Bus, worker: Worker, lanes: Mapping[Lane, Slots]) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(bus.registry.announce(self._card(lanes, worker)), 1)
        deadline = time.monotonic() + self.drain_seconds
        while worker.jobs and not self._hurry.is_set() and time.monotonic() < deadline:
            await asyncio.wait(worker.jobs, timeout=0.1)
        # What is still running is given back, and another agent replays it.
        await asyncio.gather(*map(_finish, list(worker.jobs)))
        self.heartbeat.stop()
        with suppress(TimeoutError):
            await asyncio.wait_for(bus.registry.withdraw(self.role, self.id), 1)

    async def _restore(self, bus: Bus) -> None:
        """The liveness bucket is in memory, so a restarted server has lost it."""
        reconnected = asyncio.Event()
        with bus.connection.on_reconnect(reconnected.set):
            while await reconnected.wait():
                reconnected.clear()
                await ensure_layout(bus.connection)

    async def _cool(self) -> None:
        cooled = self.heartbeat.released_at
        while True:
            await asyncio.sleep(IDLE_SECONDS / 4)
            if self.heartbeat.idle_seconds > IDLE_SECONDS and cooled != self.heartbeat.released_at:
                cooled = self.heartbeat.released_at
                for release in self._idle_hooks:
                    if asyncio.iscoroutine(pending := release()):
                        await pending
                _return_memory()

    def _card(self, lanes: Mapping[Lane, Slots], worker: Worker) -> AgentCard:
        return AgentCard(
            v=VERSION,
            id=self.id,
            role=self.role,
            pid=os.getpid(),
            host=socket.gethostname(),
            capabilities=sorted(self.capabilities),
            labels=self.labels,
            lanes={lane: LaneLoad(slots.size, slots.busy) for lane, slots in lanes.items()},
            idle_seconds=round(self.heartbeat.idle_seconds, 1),
            draining=self._stopping.is_set(),
            holds=worker.running.holdings.names(),
        )


def _return_memory() -> None:
    gc.collect()
    # glibc keeps what was freed below anything still in use. Other C libraries lack the call.
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


async def _keep_up(job: Background, bus: Bus) -> None:
    while True:
        try:
            return await job(bus)
        except Exception:
            log.exception("background job failed")
            await asyncio.sleep(1)


async def _finish(task: asyncio.Task[Any]) -> None:
    task.cancel()
    await asyncio.wait([task])
