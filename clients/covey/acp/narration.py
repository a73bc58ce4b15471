"""A goal's events as session updates: its plan, its words and its calls."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from acp import schema

from covey.acp.content import Content, block, diffs, fenced
from covey.client import Client
from covey.wording import step_title
from covey_agents.reasoning.observations import as_text
from covey_protocol import keys
from covey_protocol.events import Event, brief_call
from covey_protocol.facts import Decision, Planned, Progress, Question, Result, Task
from covey_protocol.outcome import Outcome, StepReport
from covey_protocol.report import outcome_of
from covey_protocol.state import GoalState

MAX_OUTPUT_CHARACTERS = 8000
KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(("read_file", "list_files", "recall"), "read"),
    **dict.fromkeys(("write_file", "edit_file", "create_directory", "rename_symbol"), "edit"),
    **dict.fromkeys(("search", "grep", "code_graph", "locate"), "search"),
    **dict.fromkeys(("fetch_url", "web_search", "search_github_repo"), "fetch"),
    "move_path": "move",
    "delete_path": "delete",
    "run_shell": "execute",
    "plan": "think",
}

Send = Callable[[Any], Awaitable[None]]


class Narrator:
    def __init__(self, client: Client, root: Path, goal: str, send: Send) -> None:
        self._client, self._root, self._goal, self._send = client, root, goal, send
        self._open: set[str] = set()
        self._plan: list[schema.PlanEntry] = []
        self._speaker: str | None = None
        self._speech = ""

    async def tell(self, state: GoalState, event: Event) -> None:
        message = event.message
        if isinstance(message, Progress):
            # The words of steps that run at once would come out interleaved.
            if len(state.in_flight) <= 1:
                await self._relay(message)
            return
        if isinstance(message, Question) or (
            isinstance(message, Task) and (_is_shown(message) or message.key in self._open)
        ):
            await self._start(message)
        elif isinstance(message, Decision) and message.key in self._open:
            await self._settle(state, message)
        elif isinstance(message, Result) and message.key in self._open:
            await self._finish(state.tasks.get(message.key), message)
        is_step = isinstance(message, Task | Result) and keys.is_root(message.key)
        if is_step or isinstance(message, Planned):
            await self._show_plan(state)

    def call_id(self, key: str) -> str:
        return f"{self._goal}/{key}"

    async def conclude(self, outcome: Outcome) -> None:
        for key in sorted(self._open):
            await self._update(key, "failed")
        answer, spoken = outcome.answer.strip(), self._speech.lstrip()
        if spoken and answer.startswith(spoken):
            await self._chunk(answer.removeprefix(spoken))
        elif answer not in spoken:
            await self.say(answer)
        for note in outcome.notes:
            await self.say(f"Note: {note}")
        if (error := outcome.error) and outcome.status == "failed":
            await self.say(f"The goal failed:\n{fenced(error.message)}")

    async def say(self, paragraph: str) -> None:
        await self._chunk(f"\n\n{paragraph}" if self._speech else paragraph)

    async def _chunk(self, text: str) -> None:
        if text:
            self._speech += text
            await self._send(schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)))

    async def _relay(self, progress: Progress) -> None:
        if progress.kind == "thought":
            thought = schema.TextContentBlock(text=progress.text)
            await self._send(schema.AgentThoughtChunk(content=thought))
        elif progress.kind == "text":
            if self._speaker != progress.key and self._speech:
                await self._chunk("\n\n")
                self._speech = ""
            self._speaker = progress.key
            await self._chunk(progress.text)

    async def _start(self, call: Task | Question) -> None:
        """A call is first heard of when it asks for approval, or else when it starts."""
        status: schema.ToolCallStatus = "pending" if isinstance(call, Question) else "in_progress"
        if call.key in self._open:
            return await self._update(call.key, status)
        self._open.add(call.key)
        self._speaker = None
        return await self._send(
            schema.ToolCallStart(
                tool_call_id=self.call_id(call.key),
                title=title_of(call),
                kind=KINDS.get(call.capability, "other"),
                status=status,
                locations=self._locations(call.args.get("path")),
                raw_input=call.args,
            )
        )

    async def _settle(self, state: GoalState, decision: Decision) -> None:
        """Ends a question that no call will follow, such as the one about the plan."""
        if not _precedes_a_call(state, state.questions[decision.key]):
            self._open.discard(decision.key)
            await self._update(decision.key, "completed" if decision.granted else "failed")

    async def _finish(self, task: Task | None, result: Result) -> None:
        self._open.discard(result.key)
        content: list[Content] = []
        if result.tree and task and task.tree:
            trees = self._client.trees
            for tree in (task.tree, result.tree):
                await trees.fetch(self._client.bus, tree)
            content += await asyncio.to_thread(
                diffs, trees.store, self._root, task.tree, result.tree
            )
        output = result.error.message if result.error else as_text(result.output)
        if output:
            cut = "\n[...]" if len(output) > MAX_OUTPUT_CHARACTERS else ""
            content.append(block(output[:MAX_OUTPUT_CHARACTERS] + cut))
        await self._update(result.key, "failed" if result.error else "completed", content)

    async def _update(
        self, key: str, status: schema.ToolCallStatus, content: list[Any] | None = None
    ) -> None:
        await self._send(
            schema.ToolCallProgress(tool_call_id=self.call_id(key), status=status, content=content)
        )

    async def _show_plan(self, state: GoalState) -> None:
        entries = [_entry(state, step) for step in outcome_of(state).steps]
        if entries != self._plan:
            self._plan = entries
            await self._send(schema.AgentPlanUpdate(entries=entries))

    def _locations(self, path: object) -> list[schema.ToolCallLocation] | None:
        if not isinstance(path, str) or ".." in Path(path).parts:
            return None
        inside = (place := self._root / path).is_relative_to(self._root)
        return [schema.ToolCallLocation(path=str(place))] if inside else None


def title_of(call: Task | Question) -> str:
    if call.capability == "plan":
        return "The plan"
    staged = " (staged)" if KINDS.get(call.capability) in ("edit", "move", "delete") else ""
    return brief_call(call.capability, call.args) + staged


def _is_shown(task: Task) -> bool:
    if task.by_model or task.capability == "run_shell":
        return True
    is_step = keys.is_root(task.key) and not keys.place_of(task.key).step.startswith(keys.OWN)
    # What these two give is the answer.
    return is_step and task.capability not in ("reason", "locate")


def _entry(state: GoalState, step: StepReport) -> schema.PlanEntry:
    title = step_title(state, step)
    if step.status in ("pending", "running", "waiting"):
        status: schema.PlanEntryStatus = "pending" if step.status == "pending" else "in_progress"
        return schema.PlanEntry(content=title, priority="medium", status=status)
    # ACP has only one way for an entry to end.
    ending = "" if step.status == "succeeded" else f" ({step.status})"
    return schema.PlanEntry(content=title + ending, priority="medium", status="completed")


def _precedes_a_call(state: GoalState, question: Question) -> bool:
    """Otherwise it is about the plan, or comes from inside a call that is already running."""
    parent = state.tasks.get(question.key.rpartition("/")[0])
    return question.capability != "plan" and not (
        parent and (parent.capability, parent.args) == (question.capability, question.args)
    )
