"""What a goal did and what it cost, derived from its log."""

from collections.abc import Iterable
from statistics import median

from msgspec import Struct

from covey_protocol import keys
from covey_protocol.budget import Usage
from covey_protocol.errors import Failure
from covey_protocol.events import brief_call
from covey_protocol.facts import Task
from covey_protocol.policy import PATH_ARGUMENTS
from covey_protocol.state import GoalState, usage_of


class Thought(Struct, frozen=True):
    """What a model reasoned, or said on its way to a call."""

    at: float
    """Seconds since the goal began."""
    step: str
    text: str


class CallRecord(Struct, frozen=True):
    at: float
    step: str
    name: str
    brief: str
    seconds: float | None
    """From the request to its result; absent if there is none."""
    error: Failure | None
    exit_code: int | None

    @property
    def failed(self) -> bool:
        return bool(self.error or self.exit_code)


class ToolFigures(Struct, frozen=True):
    calls: int
    errors: int
    """A command that exits with anything but 0 counts."""
    total_seconds: float
    median_seconds: float
    max_seconds: float


class Summary(Struct, frozen=True):
    seconds: float
    """Until the goal's end, or its latest news."""
    usage: Usage
    models: dict[str, Usage]
    thoughts: list[Thought]
    calls: list[CallRecord]
    tools: dict[str, ToolFigures]
    files_read: list[str]
    files_written: list[str]
    """By any call, whether or not the change lasted into the patch."""


def summarise(state: GoalState) -> Summary:
    # One that delegates only wraps other calls, which are counted themselves.
    tasks = [task for task in state.tasks.values() if not task.route.delegates]
    calls = [_record(state, task) for task in tasks]
    by_tool: dict[str, list[CallRecord]] = {}
    for call in calls:
        by_tool.setdefault(call.name, []).append(call)
    models, thoughts = _turns(state)
    done = [t for t in tasks if (result := state.results.get(t.key)) and result.error is None]
    news = (fact.at for facts in (state.results, state.notes) for fact in facts.values())
    return Summary(
        seconds=_since(state, state.end.at if state.end else max(news, default=0)),
        usage=state.usage,
        models=models,
        thoughts=thoughts,
        calls=calls,
        tools={name: _figures(records) for name, records in sorted(by_tool.items())},
        files_read=_paths(state, (task for task in done if task.capability == "read_file")),
        files_written=_paths(state, (task for task in done if task.route.effect != "read")),
    )


def _turns(state: GoalState) -> tuple[dict[str, Usage], list[Thought]]:
    models: dict[str, Usage] = {}
    thoughts = []
    for key, note in state.notes.items():
        if note.kind == "turn" and isinstance(turn := note.value, dict):
            model = str(turn.get("model", "unnamed"))
            models[model] = models.get(model, Usage()) + usage_of(note)
            said = (turn.get("thought"), turn.get("text") if turn.get("calls") else None)
            if text := "\n".join(str(part).strip() for part in said if part):
                thoughts.append(Thought(_since(state, note.at), keys.place_of(key).step, text))
    return models, thoughts


def _record(state: GoalState, task: Task) -> CallRecord:
    result = state.results.get(task.key)
    output = result.output if result and isinstance(result.output, dict) else {}
    exit_code = output.get("exit_code")
    step, brief = keys.place_of(task.key).step, brief_call(task.capability, task.args)
    unpatched = step == keys.CHECK and task.tree == state.goal.base
    return CallRecord(
        at=_since(state, task.at),
        step=step,
        name=task.capability,
        brief=f"{brief} (without the patch)" if unpatched else brief,
        seconds=round(max(0.0, result.at - task.at), 4) if result else None,
        error=result.error.brief() if result and result.error else None,
        exit_code=exit_code if isinstance(exit_code, int) else None,
    )


def _figures(calls: list[CallRecord]) -> ToolFigures:
    times = [call.seconds for call in calls if call.seconds is not None] or [0.0]
    errors = sum(call.failed for call in calls)
    return ToolFigures(
        len(calls), errors, round(sum(times), 4), round(median(times), 4), max(times)
    )


def _paths(state: GoalState, tasks: Iterable[Task]) -> list[str]:
    """Those that the calls name, or report as `changed`."""
    paths = set()
    for task in tasks:
        output = state.results[task.key].output
        changed = output.get("changed") if isinstance(output, dict) else None
        named = changed if isinstance(changed, list) else map(task.args.get, PATH_ARGUMENTS)
        paths |= {path for path in named if isinstance(path, str)}
    return sorted(paths)


def _since(state: GoalState, moment: float) -> float:
    return round(max(0.0, moment - state.goal.at), 3)
