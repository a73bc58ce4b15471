"""Takes an agent's calls, from its queues or straight from a caller, and sends their results."""

import asyncio
import time
from collections.abc import Coroutine, Mapping
from typing import Any

import structlog

from covey_bus.bus import Bus
from covey_bus.declaration import Declaration
from covey_bus.direct import MAX_DELIVERIES, dead_letter
from covey_bus.heartbeat import Heartbeat
from covey_bus.queue import Delivery
from covey_bus.running import STOPPED, Running
from covey_bus.slots import Seat, Slots
from covey_bus.vouching import Forged, as_logged, check_place, vouched
from covey_protocol import keys, subjects
from covey_protocol.capability import Lane
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.facts import AnyMessage, Halt, Note, Result, Task

log = structlog.get_logger()

# A younger task cannot have missed a stop, so the log need not be asked about it.
FRESH_SECONDS = 1.0
RECHECK_SECONDS = 5.0


class Worker:
    def __init__(
        self, bus: Bus, agent: Declaration, lanes: Mapping[Lane, Slots], heartbeat: Heartbeat
    ) -> None:
        self._bus, self._id, self._capabilities = bus, agent.id, agent.capabilities
        self._lanes, self._heartbeat = lanes, heartbeat
        self.running = Running(bus, agent, heartbeat)
        self.jobs: set[asyncio.Task[None]] = set()

    def take(self, lane: Lane, delivery: Delivery) -> None:
        self._spawn(self._from_queue(delivery, Seat(self._lanes[lane])))

    async def receive(self, message: AnyMessage, inbox: str) -> None:
        if isinstance(message, Task) and message.route.lane in self._lanes:
            self._spawn(self._from_caller(message, inbox, Seat(self._lanes[message.route.lane])))

    async def receive_pinned(self, message: AnyMessage, inbox: str) -> None:
        if isinstance(message, Task) and message.goal:
            await self.receive(message, inbox)

    async def recheck(self) -> None:
        """Ends long calls whose stop was sent while this agent was away."""
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            for call in list(self.running.calls.values()):
                old = time.time() - call.started > RECHECK_SECONDS
                halted = old and call.task.goal and await self._is_halted(call.task.goal, call.task)
                if halted and call in self.running.calls.values():
                    call.end(STOPPED)

    def _spawn(self, job: Coroutine[Any, Any, None]) -> None:
        self.jobs.add(task := asyncio.create_task(job))
        task.add_done_callback(self._job_done)

    def _job_done(self, job: asyncio.Task[None]) -> None:
        self.jobs.discard(job)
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
            delivery.ack()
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
                    result = await self.running.run(task, seat, inbox)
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
        if task.route.once and not failure and (goal, task.key) not in self.running.calls:
            failure = await self._begin_once(goal, task)
        if failure:
            result = Result(key=task.key, error=failure, agent=self._id)
        else:
            result = await self.running.run(task, seat)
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

    def _unsendable(self, task: Task, error: CoveyError) -> Result:
        code = Code.INTERNAL if error.code == Code.INVALID_INPUT else error.code
        failure = Failure(code, f"the result of '{task.capability}': {error}")
        return Result(key=task.key, error=failure, agent=self._id)

    async def _is_halted(self, goal: str, task: Task) -> bool:
        run = keys.place_of(task.key).run
        if task.cleanup:
            return False
        halt = await self._bus.log.find(subjects.halt(goal, run), Halt)
        return halt is not None or await self._bus.log.is_archived(goal, run)
