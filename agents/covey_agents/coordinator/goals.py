"""Takes goals from the queue that all coordinators share. The unacked goal is the lease."""

import asyncio
import time
from collections.abc import Callable

import structlog

from covey_agents.coordinator.driver import Archived, Driver
from covey_agents.coordinator.fairness import Fairness
from covey_bus.agent import Agent
from covey_bus.bus import Bus
from covey_bus.feeds import Feeds
from covey_bus.layout import GOALS_QUEUE
from covey_bus.queue import Delivery, Queue
from covey_protocol import subjects
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.facts import End, Goal
from covey_protocol.outcome import Outcome
from covey_protocol.report import summary_of

log = structlog.get_logger()

MAX_GOALS = 5000
PULL_BATCH = 64
# An older goal may have been cancelled, or begun by another coordinator.
FRESH_SECONDS = 1.0


class Goals:
    def __init__(
        self, agent: Agent, bus: Bus, keep_patch: Callable[[str, str, str], object]
    ) -> None:
        """`keep_patch` is given each ended goal's id, with its first and its last tree."""
        self._agent, self._bus, self._keep_patch = agent, bus, keep_patch
        self._fairness = Fairness(lambda route: bus.registry.latest.slots(route))
        self._feeds = Feeds(bus)
        self._jobs: set[asyncio.Task[None]] = set()
        self._queue = Queue(bus.connection, GOALS_QUEUE, subjects.ALL_GOALS, self._room, self._take)

    async def serve(self) -> None:
        await self._queue.create()
        async with self._feeds.listening(subjects.ALL_NEWS):
            await self._take_goals()

    async def _take_goals(self) -> None:
        intake = asyncio.create_task(self._queue.serve())
        try:
            while not intake.done():
                await asyncio.wait([intake], timeout=1)
                if self._jobs:
                    await self._bus.registry.directory()
                    self._fairness.resize()
            intake.result()
        finally:
            for job in (intake, *self._jobs):
                job.cancel()
            await asyncio.wait([intake, *self._jobs])

    def _room(self) -> int:
        return min(PULL_BATCH, MAX_GOALS - len(self._jobs))

    def _take(self, delivery: Delivery) -> None:
        self._jobs.add(job := asyncio.create_task(self._hold(delivery)))
        job.add_done_callback(self._jobs.discard)
        self._queue.poke()

    async def _hold(self, delivery: Delivery) -> None:
        try:
            with self._agent.heartbeat.holding(delivery.lease):
                await self._drive(delivery)
        except asyncio.CancelledError:
            await delivery.give_back()
            raise
        except Archived:
            pass
        except Exception as error:
            log.exception("goal failed", subject=delivery.subject)
            await self._abandon(delivery, error)
        delivery.ack()
        self._queue.poke()

    async def _drive(self, delivery: Delivery) -> None:
        goal = await self._bus.codec.unpack(delivery.data)
        if not isinstance(goal, Goal) or subjects.submission(goal.id, goal.run) != delivery.subject:
            raise CoveyError(Code.CORRUPT, "the message holds no such goal")
        resumed = delivery.count > 1 or time.time() - delivery.stored_at > FRESH_SECONDS
        if resumed and await self._bus.log.is_archived(goal.id, goal.run):
            return
        driver = Driver(self._bus, self._fairness, goal, delivery.sequence)
        end = await driver.run(self._feeds, resumed)
        if base := end.outcome.base:
            try:
                await asyncio.to_thread(self._keep_patch, goal.id, base, end.outcome.tree or base)
            except CoveyError as error:
                # Its trees stay pinned as a running goal's, and the client tries again.
                log.warning("patch not recorded", goal=goal.id, reason=str(error))
        # A retry's summary must not be overwritten by a late word on the run before it.
        if not resumed or await self._bus.log.latest_run(goal.id) == goal.run:
            await driver.mirror()

    async def _abandon(self, delivery: Delivery, error: Exception) -> None:
        """Ends a goal that cannot be driven, so that nobody waits for it for ever."""
        goal, _ = subjects.goal_and_writer(delivery.subject)
        run = delivery.subject.rpartition(".")[2]
        if not run.isdecimal():
            return
        failure = Failure(Code.INTERNAL, f"the coordinator failed with {error!r}")
        outcome = Outcome(
            id=goal,
            status="failed",
            error=error.failure if isinstance(error, CoveyError) else failure,
            started=delivery.stored_at,
            finished=time.time(),
        )
        end = await self._bus.log.settle(goal, End(run=int(run), outcome=outcome))
        await self._bus.summaries.put(summary_of(end.outcome, end.run))
