"""A goal's state in the shapes that the dashboard draws: a graph, a timeline, one step."""

from collections import Counter, defaultdict
from copy import copy
from itertools import chain
from typing import Any

from msgspec import Struct

from covey.sayings import node_id
from covey.web.prose import Prose, prose_of
from covey.wording import brief_step
from covey_protocol import keys
from covey_protocol.budget import Usage
from covey_protocol.errors import Code, CoveyError, Failure
from covey_protocol.events import brief_call
from covey_protocol.facts import Task
from covey_protocol.outcome import Outcome, StepStatus
from covey_protocol.state import GoalState
from covey_protocol.summary import Thought, summarise

# The coordinator's own calls that are worth a place in the graph.
STAGES = {keys.PLAN: "Plan", keys.CHECK: "Check", keys.SUMMARY: "Summarise"}


class Node(Struct, frozen=True):
    id: str
    """`revision:step`"""
    title: str
    brief: str
    status: StepStatus
    needs: list[str]
    started: float | None
    finished: float | None
    facts: int
    """How much the log holds about it, so that a reader knows when to look again."""
    stage: bool = False
    """One of the coordinator's own calls, not a step of the plan."""


class Span(Struct, frozen=True):
    """One call, on the timeline."""

    id: str
    node: str
    capability: str
    brief: str
    status: StepStatus
    role: str
    agent: str | None
    started: float
    finished: float | None


class CallDetail(Struct, frozen=True):
    span: Span
    at: float
    """Seconds since the goal began, as for a thought."""
    nested: bool
    """Made by the step, as opposed to being one attempt at the step itself."""
    arguments: dict[str, Any]
    output: Any
    error: Failure | None


class StepDetail(Struct, frozen=True):
    thoughts: list[Thought]
    calls: list[CallDetail]
    usage: Usage
    answer: Prose
    """A model step's answer, parsed."""


def spans_of(state: GoalState) -> list[Span]:
    return [_span(state, task) for task in state.tasks.values()]


def nodes_of(state: GoalState, outcome: Outcome, spans: list[Span]) -> list[Node]:
    """Each revision's planning, steps, summary and check, every node after those that it needs."""
    facts = Counter(map(node_id, chain(state.tasks, state.results, state.notes)))
    own = {span.node: span for span in spans if keys.is_root(span.id)}
    steps = defaultdict(list)
    for step in outcome.steps:
        steps[step.revision].append(step)
    nodes: list[Node] = []
    tails: list[str] = []

    def add_stage(name: str, title: str) -> None:
        if span := own.get(name):
            course = span.status, tails[:], span.started, span.finished
            nodes.append(Node(name, title, span.brief, *course, facts[name], stage=True))
            tails[:] = [name]

    for number in range(len(state.revisions) + 1):
        add_stage(f"{number}:{keys.PLAN}", "Plan again" if number else STAGES[keys.PLAN])
        for step in steps[number]:
            name = f"{number}:{step.id}"
            brief = brief_step(state, step)
            needs = [f"{number}:{need}" for need in step.needs] or tails[:]
            title, times = step.title or step.id, (step.started, step.finished)
            nodes.append(Node(name, title, brief, step.status, needs, *times, facts[name]))
        needed = {need for step in steps[number] for need in step.needs}
        tails[:] = [f"{number}:{s.id}" for s in steps[number] if s.id not in needed] or tails
        for stage in (keys.SUMMARY, keys.CHECK):
            add_stage(f"{number}:{stage}", STAGES[stage])
    return nodes


def detail_of(state: GoalState, node: str) -> StepDetail:
    part = copy(state)
    part.tasks = {key: task for key, task in state.tasks.items() if node_id(key) == node}
    part.notes = {key: note for key, note in state.notes.items() if node_id(key) == node}
    calls = [_call(state, task) for task in part.tasks.values()]
    if not calls and not _is_planned(state, node):
        raise CoveyError(Code.NOT_FOUND, f"goal {state.goal.id} has no step {node[:80]!r}")
    summary = summarise(part)
    output = next((call.output for call in reversed(calls) if not call.nested), None)
    answer = output.get("answer") if isinstance(output, dict) else None
    return StepDetail(
        summary.thoughts,
        calls,
        sum(summary.models.values(), Usage()),
        prose_of(answer) if isinstance(answer, str) else [],
    )


def _is_planned(state: GoalState, node: str) -> bool:
    number, _, step = node.partition(":")
    return any(number == str(n) and step in plan.steps for n, plan in enumerate(state.revisions))


def _call(state: GoalState, task: Task) -> CallDetail:
    result = state.results.get(task.key)
    error = result.error if result else None
    return CallDetail(
        span=_span(state, task),
        at=round(max(0.0, task.at - state.goal.at), 3),
        nested=not keys.is_root(task.key),
        arguments=task.args,
        output=error.details if error else result and result.output,
        error=error and error.brief(),
    )


def _span(state: GoalState, task: Task) -> Span:
    result = state.results.get(task.key)
    status: StepStatus = "cancelled" if state.end else "running"
    if result and not (result.error and result.error.code == Code.CANCELLED):
        status = "failed" if result.error or _says_failed(result.output) else "succeeded"
    elif result:
        status = "cancelled"
    last = result or state.end
    return Span(
        id=task.key,
        node=node_id(task.key),
        capability=task.capability,
        brief=brief_call(task.capability, task.args),
        status=status,
        role=task.route.role,
        agent=result.agent if result else None,
        started=(result.started if result else None) or task.at,
        finished=last.at if last else None,
    )


def _says_failed(output: Any) -> bool:
    """A command's exit code, or a check's verdict."""
    return isinstance(output, dict) and bool(output.get("exit_code") or output.get("failure"))
