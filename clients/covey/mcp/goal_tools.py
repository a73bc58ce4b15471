"""Goals, as tools for another assistant. None of them can answer an approval."""

import asyncio
from collections.abc import Callable, Container
from contextlib import aclosing, suppress
from typing import Annotated, Any

import msgspec
from pydantic import Field

from covey.client import Client
from covey.goal import Goal
from covey_protocol.errors import Code, CoveyError
from covey_protocol.events import brief_call
from covey_protocol.facts import Progress, Result
from covey_protocol.outcome import ENDED, Outcome
from covey_protocol.policy import Policy, Request, judge

# Many hosts give up on a call after a minute.
WAIT_SECONDS = 45
MAX_DIFF_CHARACTERS = 100_000

Wait = Annotated[float, Field(ge=0, le=600, description="Seconds to wait for the goal's end.")]
Follows = Annotated[str | None, Field(description="An ended goal to continue, by its id.")]
Report = Callable[[str], None]


class GoalTools:
    """Each public method is a tool: its docstring and signature are what the host's model sees."""

    def __init__(self, client: Client, report: Report) -> None:
        self._client, self._report = client, report

    async def ask(
        self, question: str, follows: Follows = None, wait: Wait = WAIT_SECONDS
    ) -> dict[str, Any]:
        """Have Covey answer a question about the repository, with path:line citations."""
        goal = await self._client.ask(question, follows=follows, attended=True)
        return await self._status(goal, wait)

    async def start_goal(
        self,
        goal: str,
        check: Annotated[str | None, Field(description="A command that must pass.")] = None,
        follows: Follows = None,
        wait: Wait = WAIT_SECONDS,
    ) -> dict[str, Any]:
        """Have Covey make and test a change in a sandbox. It gives a patch, and edits no file."""
        started = await self._client.submit(goal, check=check, follows=follows, attended=True)
        return await self._status(started, wait)

    async def goal_status(self, id: str, wait: Wait = WAIT_SECONDS) -> dict[str, Any]:
        """Wait for a goal, and give its status, answer and changed files."""
        goal = await self._goal(id)
        # The host may have been told of these already, and is now waiting for the user.
        return await self._status(goal, wait, waited_out=(await goal.state()).questions)

    async def goal_diff(self, id: str, offset: Annotated[int, Field(ge=0)] = 0) -> str:
        """An ended goal's patch, as a unified diff."""
        patch = await (await self._goal(id)).patch()
        text, end = await asyncio.to_thread(lambda: patch.text), offset + MAX_DIFF_CHARACTERS
        more = f"\n[Cut here. For the rest, pass offset={end}.]" if len(text) > end else ""
        return text[offset:end] + more if text else "The goal changed nothing."

    async def cancel_goal(self, id: str) -> dict[str, Any]:
        """Stop a goal."""
        await (goal := await self._goal(id)).cancel()
        return await self._status(goal, WAIT_SECONDS, (await goal.state()).questions)

    async def apply_goal(self, id: str) -> dict[str, Any]:
        """Write a successful goal's patch to the user's files. Only if the user wants that."""
        goal = await self._goal(id)
        if (status := (await goal.status()).status) != "succeeded":
            raise CoveyError(
                Code.INVALID_INPUT, f"goal {goal.id} has not succeeded: it is {status}"
            )
        await self._check_may_write("apply_goal", goal)
        return {"changed": await goal.apply()}

    async def undo_goal(self, id: str) -> dict[str, Any]:
        """Take an applied patch back out of the user's files, keeping later edits."""
        await self._check_may_write("undo_goal", goal := await self._goal(id))
        return {"changed": await goal.undo()}

    async def memorize(self, text: str) -> Any:
        """Keep a lasting fact about this repository, for `recall`."""
        # As a goal, since a note from a standalone call counts as the user's own word.
        step = {"id": "note", "capability": "memorize", "args": {"text": text}}
        plan = {"goal": "Keep a note for an MCP host", "steps": [step]}
        outcome = await (await self._client.submit(plan=plan, attended=False)).result()
        if outcome.error:
            raise CoveyError.of(outcome.error)
        return outcome.steps[0].output

    async def _goal(self, id: str) -> Goal:
        goal = await self._client.goal(id)
        workspace = (await goal.state()).goal.scope.workspace
        if workspace is None or workspace.root != str(self._client.root):
            raise CoveyError(Code.UNKNOWN_GOAL, f"goal {goal.id} is not of this repository")
        return goal

    async def _check_may_write(self, tool: str, goal: Goal) -> None:
        """The host asks before a destructive tool. Where the policy wants more, it is refused."""
        settings, root = self._client.settings.policy, str(self._client.root)
        policy = Policy(settings.mode, rules=settings.rules)
        for file in (await goal.patch()).files:
            paths = {"path": file.path, "source": file.source}
            ruling = judge(policy, Request(tool, paths, "write", staged=True, root=root))
            if ruling.action != "allow":
                command = f"covey {tool.removesuffix('_goal')} {goal.id}"
                raise CoveyError(Code.DENIED, f"{ruling.reason}; the user can run `{command}`")

    async def _status(
        self, goal: Goal, seconds: float, waited_out: Container[str] = ()
    ) -> dict[str, Any]:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._until_it_stops(goal, waited_out), seconds)
        outcome = await goal.status()
        has_patch = outcome.patch and outcome.status in ENDED
        return _account_of(
            outcome, [f.path for f in (await goal.patch()).files] if has_patch else []
        )

    async def _until_it_stops(self, goal: Goal, waited_out: Container[str]) -> None:
        """At its end, or at an approval."""
        async with aclosing(goal.follow()) as events:  # type: ignore[type-var]
            async for state, event in events:
                if any(question.key not in waited_out for question in state.open_questions()):
                    return
                if not isinstance(event.message, Progress | Result):
                    self._report(event.text)


def _account_of(outcome: Outcome, files: list[str]) -> dict[str, Any]:
    account = {
        "id": outcome.id,
        "status": outcome.status,
        "answer": outcome.answer,
        "citations": msgspec.to_builtins(outcome.citations),
        "error": outcome.error and f"{outcome.error.code}: {outcome.error.message}",
        "notes": outcome.notes,
        "next": _next_step(outcome, files),
    }
    patch = {"files": files, "verified": outcome.verified, "applied": outcome.applied}
    return {key: value for key, value in account.items() if value} | (patch if files else {})


def _next_step(outcome: Outcome, files: list[str]) -> str:
    if outcome.approvals:
        asks = (
            f"{brief_call(each.capability, each.arguments)} ({each.reason})"
            for each in outcome.approvals
        )
        return (
            f"The user must decide on: {'; '.join(asks)}. Tell them to answer with "
            f"`covey watch {outcome.id}` in their own terminal. Do not answer for them."
        )
    if outcome.status not in ENDED:
        return "Call goal_status to wait longer."
    return "No file has changed yet. Read goal_diff." if files and not outcome.applied else ""
