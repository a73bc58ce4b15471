"""One conversation in an editor: each prompt is a goal that follows the one before."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import acp
from acp import schema

from covey.acp.content import block, diffs, fenced
from covey.acp.narration import Narrator, title_of
from covey.attendant import Attendant
from covey.conversation import Conversation
from covey.goal import Goal
from covey.lasting.client import LastingClient
from covey.wording import how_to_undo, in_full, patch_verdict
from covey_bus.client import new_id
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Decision, Question
from covey_protocol.outcome import Outcome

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
    def __init__(self, editor: acp.Client, root: Path, clients: LastingClient) -> None:
        self.id, self.root, self.mode = new_id(), root, MODES[0].id
        self._editor, self._clients = editor, clients
        self._conversation = Conversation(clients)
        self._running: Goal | None = None
        self._turn = asyncio.Lock()
        self._cancelled = asyncio.Event()

    async def take_turn(self, text: str) -> schema.StopReason:
        async with self._turn:
            self._cancelled.clear()
            notes: list[str] = []
            self._running = goal = await self._conversation.submit(
                text,
                notes.append,
                kind="ask" if self.mode == "ask" else "change",
                mode="interactive" if self.mode == "interactive" else None,
            )
            narrator = Narrator(await self._clients.get(), self.root, goal.id, self._send)
            for note in notes:
                await narrator.say(note)
            outcome = await self._follow(goal, narrator)
            self._running = None
            await narrator.conclude(outcome)
            changed = outcome.tree not in (None, outcome.base)
            if changed and self.mode != "ask" and not self._cancelled.is_set():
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

    async def _follow(self, goal: Goal, narrator: Narrator) -> Outcome:
        attendant = Attendant(goal, partial(self._ask, narrator), self._clients.announce)
        try:
            if self._cancelled.is_set():
                await goal.cancel()
            async for state, event in goal.follow():
                await narrator.tell(state, event)
                attendant.update(state)
        except BaseException:
            # Nobody would be left to answer its approvals.
            with suppress(CoveyError):
                await asyncio.shield(goal.cancel())
            raise
        finally:
            attendant.close()
        return await goal.result()

    async def _ask(
        self, narrator: Narrator, question: Question, preview: str | None
    ) -> Decision | None:
        request = block(preview, "diff") if preview else block(in_full(question))
        call = schema.ToolCallUpdate(
            tool_call_id=narrator.call_id(question.key),
            title=title_of(question),
            content=[block(question.reason), request],
            raw_input=question.args,
        )
        granted = await self._choice(call, APPROVAL_OPTIONS) == "allow"
        # After a cancel, a denial could let the goal run on before the halt is written.
        return None if self._cancelled.is_set() else Decision(key=question.key, granted=granted)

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
            await self._conversation.discard()
            said = "Discarded."
        elif choice == "apply":
            try:
                await self._conversation.apply(goal)
                status, said = "completed", f"Applied. {how_to_undo(goal.id)}"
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
