"""What an agent checks before it runs a logged task, on a bus that plug-ins share.

A caller judges its own calls. That is good enough from a built-in role, but not from a plug-in.
"""

from collections.abc import Mapping

from msgspec import structs

from covey_bus.bus import Bus
from covey_protocol import keys, subjects
from covey_protocol.calls import question_about, ruling_on
from covey_protocol.capability import BUILT_IN_ROLES, Capability
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Goal, Task
from covey_protocol.state import fold


class Forged(CoveyError):
    """No result may be logged for such a task: its key belongs to somebody else's call."""

    def __init__(self, key: str) -> None:
        super().__init__(Code.DENIED, f"the log holds no call {key[:200]!r} from this caller")


async def as_logged(bus: Bus, goal: str, sent: Task) -> Task:
    """Anyone may hand an agent a task. Only the copy in the log shows who wrote it."""
    subject = subjects.of(goal, sent.caller, sent)
    task = await bus.log.find(subject, Task) if "*" not in subject and ">" not in subject else None
    if task is None or task.refused or subjects.of(task.goal or "", task.caller, task) != subject:
        raise Forged(sent.key)
    await check_place(bus, goal, task.caller, task.key)
    return task


async def check_place(bus: Bus, goal: str, writer: str, key: str) -> None:
    """A plug-in may call only from inside a call that it was given."""
    if writer in BUILT_IN_ROLES:
        return
    levels, owner = key.split("/"), subjects.COORDINATOR
    if len(levels) > keys.MAX_DEPTH + 1 or "*" in (goal, *levels):
        raise Forged(key)
    for depth in range(1, len(levels)):
        above = await bus.log.find(subjects.task_at(goal, owner, "/".join(levels[:depth])), Task)
        if above is None or above.refused:
            raise Forged(key)
        owner = above.route.role
    if owner != writer:
        raise Forged(key)


async def vouched(
    bus: Bus, goal: str, writer: str, task: Task, capabilities: Mapping[str, Capability]
) -> Task:
    """A plug-in's call under the goal's own scope, if the goal's policy or the user allows it."""
    if writer in BUILT_IN_ROLES or task.capability not in capabilities:
        return task
    submitted = await bus.log.find(subjects.submission(goal, keys.place_of(task.key).run), Goal)
    if submitted is None:
        raise Forged(task.key)
    route = capabilities[task.capability].route
    task = structs.replace(task, scope=submitted.scope, route=route, cleanup=False)
    ruling = ruling_on(task)
    if ruling.action == "allow" or (ruling.action == "ask" and await _is_approved(bus, goal, task)):
        return task
    raise CoveyError(Code.DENIED, ruling.reason)


async def _is_approved(bus: Bus, goal: str, task: Task) -> bool:
    """By the fold, which has the question as the user saw it."""
    state = fold(await bus.log.read(goal))
    asked = state.questions.get(task.key) if state else None
    decision = state.decisions.get(task.key) if state else None
    if asked is None or decision is None:
        return False
    honest = structs.replace(question_about(task, asked.reason), v=asked.v, at=asked.at)
    return decision.granted and asked == honest
