"""The calls that one agent is running: each in its slot, until it returns or is ended."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import structlog
from msgspec import structs

from covey_bus.affinity import Holdings
from covey_bus.bus import Bus
from covey_bus.context import Context
from covey_bus.declaration import Declaration
from covey_bus.handler import Handler
from covey_bus.heartbeat import Heartbeat
from covey_bus.shared_values import SharedValues
from covey_bus.slots import Seat
from covey_protocol import subjects
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.facts import AnyMessage, Result, Stop, Task

log = structlog.get_logger()

REMEMBERED_STOPS = 50_000
CLEAN_UP_SECONDS = 5
STOPPED = Failure(Code.CANCELLED, "the call was cancelled")

Identity = tuple[str | None, str]


@dataclass(eq=False)
class Call:
    task: Task
    context: Context
    job: asyncio.Task[Any]
    inbox: str
    started: float
    ending: Failure | None = None
    twins: list[asyncio.Future[Result]] = field(default_factory=list)
    """Redeliveries of it, which wait for its result."""

    def end(self, reason: Failure) -> None:
        if self.ending is None:
            self.ending, self.context.cancelled = reason, True
            self.job.cancel()


class Running:
    def __init__(self, bus: Bus, agent: Declaration, heartbeat: Heartbeat) -> None:
        self._bus, self._agent, self._heartbeat = bus, agent, heartbeat
        self.calls: dict[Identity, Call] = {}
        self.holdings = Holdings()
        self._values = SharedValues(bus.log)
        self._stopped: dict[Identity, None] = {}

    async def stop(self, message: AnyMessage, _: str) -> None:
        if not isinstance(message, Stop):
            return
        self._stopped |= {(message.goal, key): None for key in message.keys}
        while len(self._stopped) > REMEMBERED_STOPS:
            del self._stopped[next(iter(self._stopped))]
        for call in self.calls.values():
            if self._was_stopped(call.task):
                call.end(STOPPED)

    async def run(self, task: Task, seat: Seat, inbox: str = "") -> Result:
        """In the caller's own asyncio task: a second one would cost a tenth of a quick step."""
        if self._was_stopped(task):
            return Result(key=task.key, error=STOPPED, agent=self._agent.id)
        if first := self.calls.get(identity := (task.goal, task.key)):
            seat.leave()
            first.twins.append(asyncio.get_running_loop().create_future())
            return await first.twins[-1]
        job = asyncio.current_task()
        assert job is not None
        context = Context(self._bus, task, self._agent.id, seat, self._values, inbox)
        self.calls[identity] = call = Call(task, context, job, inbox, time.time())
        try:
            result = await self._result_of(call, seat)
        finally:
            del self.calls[identity]
        if context.last_progress:
            await context.last_progress  # Or the result could overtake it.
        for twin in call.twins:
            if not twin.done():
                twin.set_result(result)
        if result.error and result.error.code == Code.TIMEOUT and task.goal:
            await self._bus.tell(subjects.STOP, Stop(goal=task.goal, keys=[task.key]))
        return result

    async def _result_of(self, call: Call, seat: Seat) -> Result:
        task = call.task
        result = Result(key=task.key, agent=self._agent.id, started=call.started)
        try:
            try:
                result.output = await self._handle(call, seat)
            finally:
                if call.ending:
                    call.job.uncancel()
        except asyncio.CancelledError:
            if call.job.cancelling():
                raise  # It is the agent that is stopping, and another will take the call.
            result.error = call.ending or STOPPED
        except CoveyError as error:
            # A handler that was stopped may still say how far it came.
            result.error = structs.replace(call.ending or error.failure, details=error.details)
        except Exception as error:
            log.exception("handler failed", goal=task.goal, step=task.key)
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            result.error = Failure(Code.INTERNAL, f"'{task.capability}' failed with {cause}")
        if call.context.current_tree != task.tree:
            result.tree = call.context.current_tree
        return result

    async def _handle(self, call: Call, seat: Seat) -> Any:
        task, agent = call.task, self._agent
        handler = agent.handlers.get(task.capability)
        if handler is None:
            raise CoveyError(Code.UNKNOWN_CAPABILITY, f"{agent.id} has no '{task.capability}'")
        await seat.taken()
        structlog.contextvars.bind_contextvars(goal=task.goal, step=task.key)
        if self._bus.shared:
            self.holdings.add(task)
        proceed: Callable[[], Awaitable[Any]] = partial(self._in_time, handler, call)
        for wrapper in agent.wrappers:
            proceed = partial(wrapper, task, call.context, proceed)
        return await proceed()

    async def _in_time(self, handler: Handler, call: Call) -> Any:
        task = call.task
        if task.timeout is None:
            return await handler(call.context, task.args)
        late = Failure(Code.TIMEOUT, f"'{task.capability}' took over {task.timeout:g} s")
        timer = asyncio.get_running_loop().call_later(task.timeout, call.end, late)
        # A handler that blocks the event loop or ignores the cancel is answered for.
        result = Result(key=task.key, error=late, agent=self._agent.id, started=call.started)
        subject = subjects.of(task.goal, self._agent.role, result) if task.goal else call.inbox
        try:
            with self._heartbeat.answering_after(task.timeout + CLEAN_UP_SECONDS, subject, result):
                return await handler(call.context, task.args)
        finally:
            timer.cancel()

    def _was_stopped(self, task: Task) -> bool:
        key = task.key
        while self._stopped and key:
            if (task.goal, key) in self._stopped:
                return True
            key = key.rpartition("/")[0]
        return False
