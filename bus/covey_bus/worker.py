"""Runs an agent's calls: from its queues, and those handed straight to it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import structlog
from msgspec import structs

from covey_bus.affinity import Holdings
from covey_bus.bus import Bus
from covey_bus.context import Context
from covey_bus.direct import MAX_DELIVERIES, dead_letter
from covey_bus.handler import Handler
from covey_bus.heartbeat import Heartbeat
from covey_bus.queue import Delivery
from covey_bus.shared_values import SharedValues
from covey_bus.slots import Seat, Slots
from covey_bus.vouching import Forged, as_logged, check_place, vouched
from covey_protocol import keys, subjects
from covey_protocol.capability import Capability, Lane
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.facts import AnyMessage, Halt, Note, Result, Stop, Task

log = structlog.get_logger()

# A younger task cannot have missed a stop, so the log need not be asked about it.
FRESH_SECONDS = 1.0
RECHECK_SECONDS = 5.0
REMEMBERED_STOPS = 50_000
STOPPED = Failure(Code.CANCELLED, "the call was cancelled")

Observer = Callable[[Task, Result], None]
Wrapper = Callable[[Task, Context, Callable[[], Awaitable[Any]]], Awaitable[Any]]


@dataclass(eq=False)
class _Call:
    task: Task
    context: Context
    work: asyncio.Task[Any]
    started: float
    ending: Failure | None = None

    def end(self, reason: Failure) -> None:
        if self.ending is None:
            self.ending, self.context.cancelled = reason, True
            self.work.cancel()


class Worker:
    def __init__(
        self,
        bus: Bus,
        agent_id: str,
        handlers: Mapping[str, Handler],
        lanes: Mapping[Lane, Slots],
        heartbeat: Heartbeat,
        observers: list[Observer],
        wrappers: list[Wrapper],
        capabilities: Mapping[str, Capability],
    ) -> None:
        self._bus, self._id, self._handlers, self._lanes = bus, agent_id, handlers, lanes
        self._heartbeat, self._observers = heartbeat, observers
        self._wrappers, self._capabilities = wrappers, capabilities
        self.holdings = Holdings()
        self._values = SharedValues(bus.log)
        self._calls: dict[tuple[str | None, str], _Call] = {}
        self._stopped: dict[tuple[str | None, str], None] = {}
        self.jobs: set[asyncio.Task[None]] = set()
        self.last_active = time.monotonic()

    def take(self, lane: Lane, delivery: Delivery) -> None:
        self._spawn(self._from_queue(delivery, Seat(self._lanes[lane])))

    async def receive(self, message: AnyMessage, inbox: str) -> None:
        if isinstance(message, Task) and message.route.lane in self._lanes:
            self._spawn(self._from_caller(message, inbox, Seat(self._lanes[message.route.lane])))

    async def receive_pinned(self, message: AnyMessage, inbox: str) -> None:
        if isinstance(message, Task) and message.goal:
            await self.receive(message, inbox)

    async def stop_calls(self, message: AnyMessage, _: str) -> None:
        if not isinstance(message, Stop):
            return
        self._stopped |= {(message.goal, key): None for key in message.keys}
        while len(self._stopped) > REMEMBERED_STOPS:
            del self._stopped[next(iter(self._stopped))]
        for call in self._calls.values():
            if self._was_stopped(call.task):
                call.end(STOPPED)

    async def recheck(self) -> None:
        """Ends long calls whose stop was sent while this agent was away."""
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            for call in list(self._calls.values()):
                old = time.time() - call.started > RECHECK_SECONDS
                if old and call.task.goal and await self._is_halted(call.task.goal, call.task):
                    call.end(STOPPED)

    def _spawn(self, job: Coroutine[Any, Any, None]) -> None:
        self.jobs.add(task := asyncio.create_task(job))
        task.add_done_callback(self._job_done)

    def _job_done(self, job: asyncio.Task[None]) -> None:
        self.jobs.discard(job)
        self.last_active = time.monotonic()
        if not job.cancelled() and job.exception():
            log.error("call lost", exc_info=job.exception())

    async def _from_queue(self, delivery: Delivery, seat: Seat) -> None:
        goal, writer = subjects.goal_and_writer(delivery.subject)
        key = delivery.subject.rpartition(".")[2]
        try:
            with self._heartbeat.holding(delivery.lease):
                try:
                    if self._bus.shared:
                        await check_place(self._bus, goal, writer, key)
                    task = await self._bus.codec.unpack(delivery.data)
                    if not isinstance(task, Task) or (task.goal, task.key) != (goal, key):
                        raise CoveyError(Code.CORRUPT, f"{delivery.subject} holds no such task")
                    if self._bus.shared:
                        task = await vouched(self._bus, goal, writer, task, self._capabilities)
                except Forged:
                    log.warning("forged task dropped", subject=delivery.subject)
                except CoveyError as error:
                    await self._bus.log.write(goal, Result(key=key, error=error.failure))
                else:
                    suspect = delivery.count > 1 or time.time() - delivery.stored_at > FRESH_SECONDS
                    await self._run_logged(goal, task, seat, suspect, delivery.count > 1)
            await delivery.ack()
        except asyncio.CancelledError:
            await delivery.give_back()
            raise
        finally:
            seat.leave()

    async def _from_caller(self, task: Task, inbox: str, seat: Seat) -> None:
        try:
            with self._heartbeat.holding(inbox):
                if task.goal:
                    result = await self._run_pinned(task.goal, task, seat)
                else:
                    result = await self._run(task, seat, inbox)
                try:
                    data = await self._bus.codec.pack(result)
                except CoveyError as error:
                    data = await self._bus.codec.pack(self._unsendable(task, error))
                await self._bus.connection.send(inbox, data)
        finally:
            seat.leave()

    async def _run_pinned(self, goal: str, task: Task, seat: Seat) -> Result:
        again = task.resent
        if self._bus.shared:
            try:
                task = await as_logged(self._bus, goal, task)
                task = await vouched(self._bus, goal, task.caller, task, self._capabilities)
            except CoveyError as error:
                # With no agent named, the caller logs this failure in its own name.
                return Result(key=task.key, error=error.failure)
        return await self._run_logged(goal, task, seat, True, again)

    async def _run_logged(
        self, goal: str, task: Task, seat: Seat, suspect: bool, again: bool
    ) -> Result:
        failure = None
        if suspect:
            for writer in (self._bus.role, subjects.COORDINATOR):
                if done := await self._bus.log.find(
                    subjects.result(goal, writer, task.key), Result
                ):
                    return done
            failure = STOPPED if await self._is_halted(goal, task) else None
        if again and not failure:
            failure = await self._count_restart(goal, task)
        if task.route.once and not failure and (goal, task.key) not in self._calls:
            failure = await self._begin_once(goal, task)
        if failure:
            result = Result(key=task.key, error=failure, agent=self._id)
        else:
            result = await self._run(task, seat, "")
        try:
            await self._bus.log.write(goal, result)
        except CoveyError as error:
            if error.code == Code.BUS_UNAVAILABLE:
                raise
            await self._bus.log.write(goal, result := self._unsendable(task, error))
        return result

    async def _count_restart(self, goal: str, task: Task) -> Failure | None:
        """Counts agents, not deliveries: a bus in trouble repeats those, and loses most."""
        for number in range(1, MAX_DELIVERIES):
            mark = Note(key=f"{task.key}/restart-{number}", kind="restart", value=self._id)
            if (await self._bus.log.settle(goal, mark)).value == self._id:
                return None
        return dead_letter(task)

    async def _begin_once(self, goal: str, task: Task) -> Failure | None:
        mark = Note(key=f"{task.key}/begun", kind="begun", value=f"{self._id}@{time.time_ns()}")
        if (await self._bus.log.settle(goal, mark)).value == mark.value:
            return None
        return Failure(
            Code.AGENT_LOST,
            f"'{task.capability}' lost its agent and must not be repeated; it may have acted",
        )

    async def _run(self, task: Task, seat: Seat, inbox: str) -> Result:
        if self._was_stopped(task):
            return Result(key=task.key, error=STOPPED, agent=self._id)
        # A redelivery of a call that is still running here joins it.
        if twin := self._calls.get(identity := (task.goal, task.key)):
            seat.leave()
            await asyncio.wait([twin.work])
            return self._result_of(twin)
        context = Context(self._bus, task, self._id, seat, self._values, inbox)
        work = asyncio.create_task(self._handle(task, context, seat))
        self._calls[identity] = call = _Call(task, context, work, time.time())
        try:
            with suppress(Exception):
                await work
        except asyncio.CancelledError:
            current = asyncio.current_task()
            if current and current.cancelling():
                raise
        finally:
            del self._calls[identity]
        result = self._result_of(call)
        if result.error and result.error.code == Code.TIMEOUT and task.goal:
            await self._bus.tell(subjects.STOP, Stop(goal=task.goal, keys=[task.key]))
        for observer in self._observers:
            observer(task, result)
        return result

    async def _handle(self, task: Task, context: Context, seat: Seat) -> Any:
        handler = self._handlers.get(task.capability)
        if handler is None:
            raise CoveyError(Code.UNKNOWN_CAPABILITY, f"{self._id} has no '{task.capability}'")
        await seat.taken()
        structlog.contextvars.bind_contextvars(goal=task.goal, step=task.key)
        if self._bus.shared:
            self.holdings.add(task)
        proceed: Callable[[], Awaitable[Any]] = partial(self._in_time, handler, task, context)
        for wrapper in self._wrappers:
            proceed = partial(wrapper, task, context, proceed)
        return await proceed()

    async def _in_time(self, handler: Handler, task: Task, context: Context) -> Any:
        if task.timeout is None:
            return await handler(context, task.args)
        late = Failure(Code.TIMEOUT, f"'{task.capability}' took over {task.timeout:g} s")
        timer = asyncio.get_running_loop().call_later(
            task.timeout, self._calls[task.goal, task.key].end, late
        )
        try:
            return await handler(context, task.args)
        finally:
            timer.cancel()

    def _result_of(self, call: _Call) -> Result:
        task, tree = call.task, call.context.current_tree
        result = Result(
            key=task.key,
            tree=tree if tree != task.tree else None,
            agent=self._id,
            started=call.started,
        )
        if call.work.cancelled():
            result.error = call.ending or STOPPED
        elif isinstance(error := call.work.exception(), CoveyError):
            # A handler that was stopped may still say how far it came.
            result.error = structs.replace(call.ending or error.failure, details=error.details)
        elif error is not None:
            log.error("handler failed", goal=task.goal, step=task.key, exc_info=error)
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            result.error = Failure(Code.INTERNAL, f"'{task.capability}' failed with {cause}")
        else:
            result.output = call.work.result()
        return result

    def _unsendable(self, task: Task, error: CoveyError) -> Result:
        code = Code.INTERNAL if error.code == Code.INVALID_INPUT else error.code
        failure = Failure(code, f"the result of '{task.capability}': {error}")
        return Result(key=task.key, error=failure, agent=self._id)

    def _was_stopped(self, task: Task) -> bool:
        key = task.key
        while self._stopped and key:
            if (task.goal, key) in self._stopped:
                return True
            key = key.rpartition("/")[0]
        return False

    async def _is_halted(self, goal: str, task: Task) -> bool:
        run = keys.place_of(task.key).run
        if task.cleanup:
            return False
        halt = await self._bus.log.find(subjects.halt(goal, run), Halt)
        return halt is not None or await self._bus.log.is_archived(goal, run)
