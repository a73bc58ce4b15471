"""One conversation in an editor: each prompt is a goal that follows the one before."""

import asyncio
from contextlib import suppress
from typing import Any

import acp
from acp import schema

from covey.acp.content import block, diffs, fenced
from covey.acp.narration import Narrator, title_of
from covey.client import Client
from covey.goal import Goal
from covey.lasting import LastingClient
from covey.wording import in_full, patch_verdict
from covey_bus.client import new_id
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Decision, Question
from covey_protocol.outcome import Outcome
from covey_protocol.state import GoalState

MODES = [
    schema.SessionMode(id="change", name="Change", description="Offers one tested patch"),
    schema.SessionMode(id="interactive", name="Step by step", description="Asks before each step"),
    schema.SessionMode(id="ask", name="Ask", description="Answers, and cannot change anything"),
]
APPROVAL_OPTIONS = [
    schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once"),
    schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once"),
]
PATCH_OPTIONS = [
    schema.PermissionOption(option_id="apply", name="Apply", kind="allow_once"),
    schema.PermissionOption(option_id="keep", name="Not yet", kind="reject_once"),
    schema.PermissionOption(option_id="discard", name="Discard", kind="reject_once"),
]


class Session:
    def __init__(self, editor: acp.Client, clients: LastingClient) -> None:
        self.id, self.root, self.mode = new_id(), clients.root, MODES[0].id
        self._editor, self._clients = editor, clients
        self._last: str | None = None
        # The last goal that left no unapplied work: where a discarded patch leads back to.
        self._settled: str | None = None
        self._running: Goal | None = None
        self._turn = asyncio.Lock()
        self._cancelled = asyncio.Event()

    async def take_turn(self, text: str) -> schema.StopReason:
        async with self._turn:
            self._cancelled.clear()
            client = await self._clients.get()
            self._running = goal = await client.submit(
                text,
                kind="ask" if self.mode == "ask" else "change",
                mode="interactive" if self.mode == "interactive" else None,
                follows=await self._predecessor(client),
                attended=True,
            )
            narrator = Narrator(client, self.root, goal.id, self._send)
            outcome = await self._follow(goal, narrator)
            self._running, self._last = None, goal.id
            await narrator.conclude(outcome)
            if outcome.tree in (None, outcome.base):
                self._settled = goal.id
            elif self.mode != "ask" and not self._cancelled.is_set():
                await self._offer_patch(goal, outcome, narrator)
            if self._cancelled.is_set() or outcome.status == "cancelled":
                return "cancelled"
            spent = outcome.error and outcome.error.code == Code.BUDGET_EXCEEDED
            return "max_turn_requests" if spent else "end_turn"

    async def cancel(self) -> None:
        self._cancelled.set()
        if self._running:
            with suppress(CoveyError):
                await self._running.cancel()

    async def _predecessor(self, client: Client) -> str | None:
        """The goal to follow. Its unapplied work comes along, so that must be wanted, and fit."""
        if self._last is None:
            return None
        outcome = await (await client.goal(self._last)).status()
        if outcome.applied or not (outcome.patch and outcome.base and outcome.tree):
            return self._last
        if self._last == self._settled:  # The user has undone it.
            self._last = self._settled = None
            return None
        await client.refresh()
        try:
            client.trees.store.merge(outcome.base, client.tree or outcome.base, outcome.tree)
        except CoveyError:
            self._last = self._settled
            text = f"Your edits conflict with the patch of goal {outcome.id}: it is left out.\n\n"
            await self._send(schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)))
            return await self._predecessor(client)
        return self._last

    async def _follow(self, goal: Goal, narrator: Narrator) -> Outcome:
        asking: dict[str, asyncio.Task[None]] = {}
        try:
            if self._cancelled.is_set():
                await goal.cancel()
            async for state, event in goal.follow():
                await narrator.tell(state, event)
                if isinstance(question := event.message, Question):
                    await narrator.start(question)
                    asking[question.key] = asyncio.create_task(self._ask(goal, question, narrator))
                elif isinstance(decision := event.message, Decision) and decision.key in asking:
                    # Another client may have answered first.
                    asking.pop(decision.key).cancel()
                    if not _precedes_a_call(state, question := state.questions[decision.key]):
                        await narrator.settle(question, decision.granted)
        except BaseException:
            # Nobody would be left to answer its approvals.
            with suppress(CoveyError):
                await asyncio.shield(goal.cancel())
            raise
        finally:
            for task in asking.values():
                task.cancel()
        return await goal.result()

    async def _ask(self, goal: Goal, question: Question, narrator: Narrator) -> None:
        preview = None
        with suppress(CoveyError):
            preview = await goal.preview(question)
        whole = in_full(question)
        call = schema.ToolCallUpdate(
            tool_call_id=narrator.call_id(question.key),
            title=title_of(question),
            content=[block(question.reason), block(preview, "diff") if preview else block(whole)],
            raw_input=question.args,
        )
        granted = await self._choice(call, APPROVAL_OPTIONS) == "allow"
        with suppress(CoveyError):
            if self._cancelled.is_set():
                # Or a denial could let the goal run on before the halt is written.
                return await goal.cancel()
            return await goal.decide(Decision(key=question.key, granted=granted))
        return None

    async def _offer_patch(self, goal: Goal, outcome: Outcome, narrator: Narrator) -> None:
        await narrator.say(patch_verdict(outcome))
        if outcome.status != "succeeded":
            await narrator.say(f"Your files are unchanged. `covey diff {goal.id}` shows it.")
            return
        patch, call_id = await goal.patch(), narrator.call_id("apply")
        content = await asyncio.to_thread(diffs, patch.store, self.root, patch.base, patch.final)
        call: dict[str, Any] = {"title": "Apply the patch", "kind": "edit", "content": content}
        await self._send(schema.ToolCallStart(tool_call_id=call_id, status="pending", **call))
        choice = await self._choice(
            schema.ToolCallUpdate(tool_call_id=call_id, **call), PATCH_OPTIONS
        )
        status: schema.ToolCallStatus = "failed"
        said = f"Not applied. Your next message builds on it, or run `covey apply {goal.id}`."
        if choice == "discard":
            self._last, said = self._settled, "Discarded."
        elif choice == "apply":
            try:
                await goal.apply()
                self._settled = goal.id
                status, said = "completed", f"Applied. `covey undo {goal.id}` takes it back."
            except CoveyError as error:
                said = f"Not applied:\n{fenced(error.message)}"
        await self._send(schema.ToolCallProgress(tool_call_id=call_id, status=status))
        await narrator.say(said)

    async def _choice(
        self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]
    ) -> str | None:
        """None if the turn is cancelled, or the editor gives no answer."""
        request = asyncio.create_task(
            self._editor.request_permission(session_id=self.id, tool_call=call, options=options)
        )
        cancelling = asyncio.create_task(self._cancelled.wait())
        try:
            await asyncio.wait([request, cancelling], return_when=asyncio.FIRST_COMPLETED)
        finally:
            request.cancel()
            cancelling.cancel()
        if self._cancelled.is_set() or request.cancelled() or request.exception():
            return None
        chosen = request.result().outcome
        return chosen.option_id if isinstance(chosen, schema.AllowedOutcome) else None

    async def _send(self, update: Any) -> None:
        await self._editor.session_update(session_id=self.id, update=update)


def _precedes_a_call(state: GoalState, question: Question) -> bool:
    """Otherwise it is about the plan, or comes from inside a call that is already running."""
    parent = state.tasks.get(question.key.rpartition("/")[0])
    return question.capability != "plan" and not (
        parent and (parent.capability, parent.args) == (question.capability, question.args)
    )
