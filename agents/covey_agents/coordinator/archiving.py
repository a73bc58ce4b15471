"""Moves runs that have ended out of the live stream, a little while after their end."""

import asyncio
import time

import structlog

from covey_bus.bus import Bus
from covey_bus.layout import ENDED_QUEUE
from covey_bus.queue import Delivery, Queue
from covey_protocol import subjects
from covey_protocol.errors import CoveyError

log = structlog.get_logger()

AT_ONCE = 8
LEASE_SECONDS = 120


async def archive_ended_goals(bus: Bus, after_seconds: float) -> None:
    """The delay lets a stopped step write its last result, and keeps this off a goal's hot path."""

    async def archive(delivery: Delivery) -> None:
        goal, _ = subjects.goal_and_writer(delivery.subject)
        try:
            await asyncio.sleep(
                min(delivery.stored_at + after_seconds - time.time(), after_seconds)
            )
            await bus.log.archive(goal, int(delivery.subject.rpartition(".")[2]))
            await delivery.ack()
        except CoveyError as error:
            log.warning("archiving put off", goal=goal, cause=str(error))
            await delivery.give_back(delay=5)
        finally:
            busy.discard(delivery)
            queue.poke()

    def take(delivery: Delivery) -> None:
        busy.add(delivery)
        group.create_task(archive(delivery))

    busy: set[Delivery] = set()
    queue = Queue(
        bus.connection,
        ENDED_QUEUE,
        subjects.ALL_ENDS,
        lambda: AT_ONCE - len(busy),
        take,
        ack_wait=LEASE_SECONDS,
    )
    await queue.create()
    async with asyncio.TaskGroup() as group:
        await queue.serve()
