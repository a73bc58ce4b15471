"""Hands a task straight to an agent: a standalone call, or a logged one that names its agent."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

import nats.errors
from msgspec import structs

from covey_bus.bus import Bus
from covey_bus.connection import INBOX
from covey_bus.heartbeat import IN_PROGRESS
from covey_bus.replies import Mailbox
from covey_protocol import subjects
from covey_protocol.capability import AgentCard
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.facts import Decision, Progress, Question, Result, Stop, Task

SILENCE_SECONDS = 2.5
AGENT_WAIT_SECONDS = 30.0
STANDALONE_AGENT_WAIT_SECONDS = 10.0
MAX_DELIVERIES = 5
# In a goal, agents count the times that a task was begun. Silence may be the bus's own.
MAX_SILENCES = 100

OnProgress = Callable[[Progress], None]
Approver = Callable[[Question], Awaitable[Decision]]


def no_agent(task: Task) -> Failure:
    wanted = [f"id {task.agent}"] if task.agent else []
    wanted += [f"{key}={value}" if value else key for key, value in task.labels.items()]
    which = f" with {', '.join(wanted)}" if wanted else ""
    return Failure(
        Code.NO_AGENT,
        f"no live agent{which} offers '{task.capability}'; start a '{task.route.role}' agent",
    )


def dead_letter(task: Task) -> Failure:
    return Failure(
        Code.DEAD_LETTER, f"'{task.capability}' lost its agent {MAX_DELIVERIES} times in a row"
    )


async def deliver(
    bus: Bus, task: Task, on_progress: OnProgress | None = None, approver: Approver | None = None
) -> Result:
    """Sends the task again, to another agent if there is one, when its agent falls silent."""
    data = await bus.codec.pack(task)
    patience = AGENT_WAIT_SECONDS if task.goal else STANDALONE_AGENT_WAIT_SECONDS
    deadline, losses = time.monotonic() + patience, 0
    holder = bus.affinity.reserve(bus.registry.latest, task) if bus.shared else None
    try:
        while losses < (MAX_SILENCES if task.goal else MAX_DELIVERIES):
            # An agent that has the tree gets the first try, and no other.
            subject, holder = await _subject_for(bus, task, holder), None
            subject = subjects.handed(subject) if task.goal else subject
            try:
                return await _exchange(bus, subject, data, on_progress, approver)
            except nats.errors.NoRespondersError:
                if time.monotonic() > deadline:
                    if not (task.goal and await _is_offered(bus, task)):
                        return Result(key=task.key, error=no_agent(task))
                    # It is this process that was cut off.
                    deadline = time.monotonic() + patience
                await asyncio.sleep(0.1)
            except TimeoutError:
                if task.route.once and not task.goal:
                    lost = f"the agent running '{task.capability}' went silent; it may have acted"
                    return Result(key=task.key, error=Failure(Code.AGENT_LOST, lost))
                if task.goal and not losses:
                    data = await bus.codec.pack(structs.replace(task, resent=True))
                losses += bus.connection.nats.is_connected
                if bus.connection.nats.is_connected:
                    deadline = time.monotonic() + patience
                elif time.monotonic() > deadline + bus.connection.patience - patience:
                    raise bus.connection.unavailable() from None
    except asyncio.CancelledError:
        if not task.goal:
            await bus.tell(subjects.STOP, Stop(keys=[task.key]))
        raise
    finally:
        bus.affinity.release(task)
    return Result(key=task.key, error=dead_letter(task))


async def _is_offered(bus: Bus, task: Task) -> bool:
    directory = await bus.registry.directory(max_age=0)
    return bool(directory.candidates(task.route.role, task.capability, task.agent, task.labels))


async def _subject_for(bus: Bus, task: Task, holder: str | None) -> str:
    role = task.route.role
    if holder:
        return subjects.call_on(role, holder)
    if not task.agent and not task.labels:
        return subjects.call(role, task.capability)
    directory = await bus.registry.directory()
    cards = directory.candidates(role, task.capability, task.agent, task.labels)
    chosen = max(
        random.sample(cards, min(2, len(cards))), key=lambda c: _room(c, task), default=None
    )
    return subjects.call_on(role, chosen.id if chosen else "nobody")


def _room(card: AgentCard, task: Task) -> int:
    load = card.lanes.get(task.route.lane)
    return load.slots - load.busy if load else 0


async def _exchange(
    bus: Bus, subject: str, data: bytes, on_progress: OnProgress | None, approver: Approver | None
) -> Result:
    if bus.connection.nats.is_closed:
        raise CoveyError(Code.BUS_UNAVAILABLE, "the connection to the bus was closed")
    async with Mailbox(bus.connection.nats) as mailbox:
        await bus.connection.send(subject, data, mailbox.subject)
        while True:
            reply = await mailbox.next(SILENCE_SECONDS)
            if not reply.data:
                raise nats.errors.NoRespondersError
            if reply.data == IN_PROGRESS:
                continue
            message = await bus.codec.unpack(reply.data)
            if isinstance(message, Result):
                return message
            if isinstance(message, Progress) and on_progress:
                on_progress(message)
            elif isinstance(message, Question) and reply.reply.startswith(INBOX):
                await bus.tell(reply.reply, await decide(message, approver))


async def decide(question: Question, approver: Approver | None) -> Decision:
    if approver is None:
        return Decision(key=question.key, granted=False, reason="nobody is there to ask")
    return await approver(question)
