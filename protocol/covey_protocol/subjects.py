"""Subjects. A fact's subject is its identity: the server takes one message on it, ever.

The third token names the writer, so one permission, `g.*.ROLE.>`, keeps a role from forging
another's facts. Where several roles compete for one fact, they share a writer's name.
"""

from covey_protocol.facts import (
    Decision,
    End,
    Fact,
    Goal,
    Halt,
    Note,
    Planned,
    Question,
    Result,
    Task,
    Value,
)

CLIENT, COORDINATOR = "client", "coordinator"
CONTROL = "control"
"""Halts and decisions, which clients and coordinators may write."""
SHARED = "shared"
"""Shared values, which every agent may write."""
OPERATOR, OBSERVER = "operator", "observer"
"""Kinds of credentials: a client that may also approve, and one that only reads."""
RESERVED_ROLES = (CLIENT, CONTROL, SHARED, OPERATOR, OBSERVER)

PINNED = "pinned"
"""In place of a lane: no queue holds the task. It is handed to one agent, or was refused."""

ALL_FACTS = "g.>"
ALL_GOALS = f"g.*.{CLIENT}.goal.*"
ALL_ENDS = f"g.*.{COORDINATOR}.ev.end.*"
ALL_NEWS = [f"g.*.*.ev.{kind}.*" for kind in ("result", "question", "decision", "halt")]
"""The facts from others that can change what a coordinator does next."""
STOP = "covey.stop"


def of(goal: str, writer: str, fact: Fact) -> str:
    match fact:
        case Result():
            return result(goal, writer, fact.key)
        case Task():
            lane = PINNED if fact.pinned or fact.refused else fact.route.lane
            return f"g.{goal}.{writer}.task.{fact.route.role}.{lane}.{fact.key}"
        case Goal():
            return submission(goal, fact.run)
        case Planned():
            return f"g.{goal}.{COORDINATOR}.ev.plan.{fact.run}:{fact.revision}"
        case End():
            return end(goal, fact.run)
        case Note():
            return note(goal, writer, fact.key)
        case Value():
            return value(goal, fact.name, fact.version)
        case Question():
            return f"g.{goal}.{writer}.ev.question.{fact.key}"
        case Decision():
            return decision(goal, fact.key)
        case Halt():
            return halt(goal, fact.run)


def submission(goal: str, run: int) -> str:
    return f"g.{goal}.{CLIENT}.goal.{run}"


def result(goal: str, writer: str, key: str) -> str:
    return f"g.{goal}.{writer}.ev.result.{key}"


def task_at(goal: str, writer: str, key: str) -> str:
    """Whichever role and lane it went to."""
    return f"g.{goal}.{writer}.task.*.*.{key}"


def note(goal: str, writer: str, key: str) -> str:
    return f"g.{goal}.{writer}.note.{key}"


def value(goal: str, name: str, version: int) -> str:
    return f"g.{goal}.{SHARED}.value.{name}.{version}"


def decision(goal: str, key: str) -> str:
    return f"g.{goal}.{CONTROL}.ev.decision.{key}"


def halt(goal: str, run: int) -> str:
    return f"g.{goal}.{CONTROL}.ev.halt.{run}"


def end(goal: str, run: int) -> str:
    return f"g.{goal}.{COORDINATOR}.ev.end.{run}"


def facts_of(goal: str) -> str:
    return f"g.{goal}.>"


def queue(role: str, lane: str) -> str:
    return f"g.*.*.task.{role}.{lane}.*"


def live(subject: str) -> str:
    """Where the server repeats a fact as it stores it."""
    return f"live.{subject}"


def progress(goal: str) -> str:
    return f"covey.progress.{goal}"


def call(role: str, capability: str) -> str:
    return f"covey.call.{role}.any.{capability}"


def call_on(role: str, agent: str) -> str:
    return f"covey.call.{role}.one.{agent}"


def handed(call: str) -> str:
    """For a pinned task. Apart from calls, since an agent can check it against the log."""
    return call.replace("covey.call.", "covey.hand.", 1)


def goal_and_writer(subject: str) -> tuple[str, str]:
    _, goal, writer, _ = subject.removeprefix("live.").split(".", 3)
    return goal, writer
