"""The public `Agent`. The built-in agents and plug-ins are written on the same class."""

import asyncio
import gc
import os
import secrets
import signal
import socket
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, TypeVar, get_args

import structlog

from covey_bus.address import Address
from covey_bus.bus import Bus
from covey_bus.handler import Handler
from covey_bus.heartbeat import Heartbeat
from covey_bus.layout import LOG, ensure_layout, has_stream, lane_queue
from covey_bus.queue import Queue
from covey_bus.slots import Slots
from covey_bus.worker import Observer, Worker, Wrapper
from covey_protocol import keys, subjects
from covey_protocol.capability import AgentCard, Capability, Lane, LaneLoad, Route
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import VERSION, Fact
from covey_protocol.policy import Effect
from covey_protocol.routing import OWNERS

log = structlog.get_logger()

Function = TypeVar("Function", bound=Callable[..., Any])
Background = Callable[[Bus], Coroutine[Any, Any, None]]
Subscriber = Callable[[str, Fact], Awaitable[None]]

DEFAULT_SLOTS: dict[str, int] = {
    "control": 64,
    "query": 64,
    "execute": max(2, os.cpu_count() or 2),
    "generate": 8,
}
IDLE_SECONDS = 60
DRAIN_SECONDS = 30


class Agent:
    def __init__(
        self,
        role: str,
        *,
        concurrency: int | Mapping[str, int] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """Processes with the same role share its work. `concurrency` is per lane."""
        if not keys.ASCII_NAME.fullmatch(role) or role in subjects.RESERVED_ROLES:
            raise ValueError(
                f"{role!r} cannot be a role: use letters, digits, _ and -, "
                f"and none of {', '.join(subjects.RESERVED_ROLES)}"
            )
        self.role, self.id = role, f"{role}-{secrets.token_hex(3)}"
        self.labels = dict(labels or {})
        self.slots = dict(DEFAULT_SLOTS)
        self.slots |= (
            dict.fromkeys(self.slots, concurrency)
            if isinstance(concurrency, int)
            else concurrency or {}
        )
        self.drain_seconds: float = DRAIN_SECONDS
        self.capabilities: dict[str, Capability] = {}
        self.ready = asyncio.Event()
        """Set once the agent takes calls."""
        self.heartbeat: Heartbeat
        self._handlers: dict[str, Handler] = {}
        self._idle_hooks: list[Callable[[], Any]] = []
        self._background: list[Background] = []
        self._subscribers: list[tuple[str, Subscriber]] = []
        self._observers: list[Observer] = []
        self._wrappers: list[Wrapper] = []
        self._stopping, self._hurry = asyncio.Event(), asyncio.Event()

    def capability(
        self,
        *,
        effect: Effect,
        name: str | None = None,
        lane: Lane | None = None,
        staged: bool = False,
        delegates: bool = False,
        rebases: bool = False,
        once: bool = False,
        network_argument: str | None = None,
        timeout: float | None = None,
        retries: int = 0,
        tool: bool = True,
        context: bool = False,
        requires: Sequence[str] = (),
        provides: Sequence[str] = (),
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> Callable[[Function], Function]:
        """Offers a function, sync or async. `Route` and `Capability` explain the options."""
        if effect not in get_args(Effect) or lane not in (None, *get_args(Lane)):
            raise ValueError(f"effect is one of {get_args(Effect)}, and lane of {get_args(Lane)}")

        def register(function: Function) -> Function:
            title = name or function.__name__
            if not keys.ASCII_NAME.fullmatch(title):
                raise ValueError(
                    f"{title!r} cannot name a capability: use letters, digits, _ and -"
                )
            if OWNERS.get(title, self.role) != self.role:
                raise ValueError(f"'{title}' is a built-in capability: choose another name")
            self._handlers[title] = handler = Handler(title, function)
            route = Route(
                role=self.role,
                lane=lane or ("execute" if effect == "execute" else "query"),
                effect=effect,
                staged=staged,
                delegates=delegates,
                rebases=rebases,
                once=once,
                network_argument=network_argument,
                timeout=timeout,
                retries=retries,
                texts=handler.text_parameters(),
            )
            self.capabilities[title] = Capability(
                title,
                description or handler.description,
                parameters or handler.parameters,
                route,
                tool,
                context,
                list(requires),
                list(provides),
            )
            return function

        return register

    def on_idle(self, release: Function) -> Function:
        """Runs after a minute without calls: the time to let go of caches."""
        self._idle_hooks.append(release)
        return release

    def on_result(self, observer: Observer) -> Observer:
        """Sees each call that this agent ran, with its result."""
        self._observers.append(observer)
        return observer

    def around(self, wrapper: Wrapper) -> Wrapper:
        """Runs each call as `await wrapper(task, ctx, proceed)`. The last added is outermost."""
        self._wrappers.append(wrapper)
        return wrapper

    def background(self, job: Background) -> Background:
        """Runs for as long as the agent does, and again if it fails."""
        self._background.append(job)
        return job

    def subscribe(self, pattern: str) -> Callable[[Subscriber], Subscriber]:
        """Gives one agent of this role the goal's id and each new fact whose subject matches."""

        def register(subscriber: Subscriber) -> Subscriber:
            self._subscribers.append((pattern, subscriber))
            return subscriber

        return register

    def stop(self) -> None:
        """Takes no more calls, and finishes those it has. A second time, hands them back."""
        if self._stopping.is_set():
            self._hurry.set()
        self._stopping.set()

    def run_on(self, address: Address) -> None:
        """Serves until SIGTERM or Ctrl-C, then drains."""

        async def main() -> None:
            loop = asyncio.get_running_loop()
            loop.set_default_executor(ThreadPoolExecutor(sum(self.slots.values())))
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
            worker = Worker(
                bus,
                self.id,
                self._handlers,
                lanes,
                self.heartbeat,
                self._observers,
                self._wrappers,
                self.capabilities,
            )
            await lifetime.enter_async_context(bus.hear(subjects.STOP, worker.stop_calls))
            jobs = [*self._background, self._restore, lambda _: self._cool(worker)]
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
        if not creates and not await has_stream(bus.connection, LOG):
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

    async def _cool(self, worker: Worker) -> None:
        cooled = worker.last_active
        while True:
            await asyncio.sleep(IDLE_SECONDS / 4)
            idle = not worker.jobs and time.monotonic() - worker.last_active > IDLE_SECONDS
            if idle and cooled != worker.last_active:
                cooled = worker.last_active
                for release in self._idle_hooks:
                    if asyncio.iscoroutine(pending := release()):
                        await pending
                gc.collect()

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
            idle_seconds=0 if worker.jobs else round(time.monotonic() - worker.last_active, 1),
            draining=self._stopping.is_set(),
            holds=worker.holdings.names(),
        )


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
