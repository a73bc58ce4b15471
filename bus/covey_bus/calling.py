"""Makes one call: the policy rules on it, the user approves it if need be, an agent runs it."""

import asyncio
from typing import Any

from msgspec import structs

from covey_bus.bus import Bus
from covey_bus.direct import AGENT_WAIT_SECONDS, Approver, OnProgress, decide, deliver, no_agent
from covey_protocol import subjects
from covey_protocol.calls import denial, question_about, ruling_on
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.facts import AnyMessage, Decision, Progress, Question, Result, Task
from covey_protocol.scope import Scope
from covey_protocol.validation import check_names

WATCH_SECONDS = 2.0


async def task_for(
    bus: Bus,
    capability: str,
    args: dict[str, Any],
    *,
    goal: str | None,
    key: str,
    scope: Scope,
    tree: str | None,
) -> Task:
    found = (await bus.registry.knowing([capability])).capability(capability)
    check_names(found, args)
    return Task(
        goal=goal,
        key=key,
        capability=capability,
        args=args,
        route=found.route,
        scope=scope,
        tree=tree,
        timeout=found.route.timeout,
    )


async def refusal_of(task: Task, approver: Approver | None) -> Failure | None:
    ruling = ruling_on(task)
    if ruling.action == "ask":
        question = question_about(task, ruling.reason)
        decision = await decide(question, approver)
        return None if decision.granted else denial(question, decision)
    return Failure(Code.DENIED, ruling.reason) if ruling.action == "deny" else None


async def call_standalone(
    bus: Bus, task: Task, on_progress: OnProgress | None, approver: Approver | None
) -> Result:
    if refusal := await refusal_of(task, approver):
        return Result(key=task.key, error=refusal)
    return await deliver(bus, task, on_progress, approver)


async def call_logged(bus: Bus, goal: str, task: Task) -> Result:
    """A call that is already in the log is not made again: its result is awaited."""

    async def ask(question: Question) -> Decision:
        return await ask_user(bus, goal, question)

    if refusal := await refusal_of(task, ask):
        await bus.log.write(goal, structs.replace(task, refused=True))
        return await bus.log.settle(goal, Result(key=task.key, error=refusal))
    awaited = subjects.result(goal, task.route.role, task.key)
    # A replay may queue what was pinned the first time, and would not see that it is logged.
    if bus.shared and (done := await bus.log.find(awaited, Result)):
        return done
    async with bus.log.expect(awaited, Result) as result:
        choose_way(bus, task)
        if not await bus.log.write(goal, task):
            if given_up := await bus.log.find(subjects.result(goal, bus.role, task.key), Result):
                return given_up
            result.look_again()
        escort = asyncio.create_task(see_through(bus, goal, task))
        escort.add_done_callback(result.resolve_from)
        try:
            return await result.wait()
        finally:
            escort.cancel()


def choose_way(bus: Bus, task: Task) -> None:
    """Logging a task also queues it, unless it is pinned."""
    directory = bus.registry.latest
    if directory.must_pin(task) or (bus.shared and bus.affinity.reserve(directory, task)):
        task.pinned, task.caller = True, bus.role


async def see_through(bus: Bus, goal: str, task: Task) -> Result:
    """Delivers a pinned task, and gives up on any task that no agent is left to run."""
    if task.pinned:
        result = await deliver(bus, task)
        # An agent logs its own result. Only a failure to reach one is ours to record.
        return result if result.agent else await bus.log.settle(goal, result)
    # Counted in looks, not by the clock: cards expire while the bus is away.
    misses = 0
    while misses * WATCH_SECONDS < AGENT_WAIT_SECONDS:
        await asyncio.sleep(WATCH_SECONDS)
        if (await bus.registry.directory()).has_agent(task.route.role):
            misses = 0
        else:
            misses += 1
            waiting = f"waiting for an agent that offers '{task.capability}'"
            await bus.tell(subjects.progress(goal), Progress(key=task.key, text=waiting))
    return await bus.log.settle(goal, Result(key=task.key, error=no_agent(task)))


async def ask_user(bus: Bus, goal: str, question: Question) -> Decision:
    async with bus.log.expect(subjects.decision(goal, question.key), Decision) as decision:
        if not await bus.log.write(goal, question):
            decision.look_again()
        return await decision.wait()


def output_of(result: Result) -> Any:
    if result.error:
        raise CoveyError.of(result.error)
    return result.output


async def ask_caller(bus: Bus, inbox: str, question: Question) -> Decision:
    """In a standalone call, there is no log: the question goes to whoever waits for the result."""
    decided: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()

    async def receive(message: AnyMessage, _: str) -> None:
        if isinstance(message, Decision) and not decided.done():
            decided.set_result(message)

    reply = bus.connection.nats.new_inbox()
    async with bus.hear(reply, receive):
        await bus.connection.send(inbox, await bus.codec.pack(question), reply)
        return await decided
