"""A conversation's goals, and what the chat's commands do with them."""

import asyncio
import os

from covey.chat.prompt import without_marks
from covey.cli import review
from covey.cli.connection import LAST, find_goal
from covey.cli.following import follow
from covey.cli.outcomes import say_error, show_answer
from covey.cli.output import one_line, say, show_table
from covey.cli.patching import show_paths
from covey.client import Client
from covey.goal import Goal
from covey.patches import Patch
from covey.wording import patch_verdict
from covey_agents.models.profile import HOW_TO_CONFIGURE, resolve
from covey_protocol.budget import Usage
from covey_protocol.errors import Code, CoveyError
from covey_protocol.outcome import Outcome

RECENT_GOALS = 10


class Conversation:
    """Each public method is a command: its docstring is its line in `/help`."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._goals: list[Goal] = []
        self._spent = Usage()
        self.files: frozenset[str] = frozenset()

    async def refresh(self) -> None:
        await self._client.refresh()
        if tree := self._client.tree:
            self.files = frozenset(await asyncio.to_thread(self._client.trees.store.files, tree))

    def model_name(self) -> str | None:
        profile = resolve(self._client.settings.model, os.environ)
        return repr(profile.endpoint("reasoning")) if profile else None

    async def send(self, text: str, read_only: bool = False) -> None:
        goal = await self._client.submit(
            without_marks(text, self.files),
            kind="ask" if read_only else "change",
            follows=self._goals[-1].id if self._goals else None,
            attended=True,
        )
        self._goals.append(goal)
        outcome = await follow(goal, owned=True)
        self._spent += outcome.usage
        await self._report(outcome)

    async def ask(self, question: str) -> None:
        """Ask without allowing any change"""
        await self.send(question, read_only=True)

    async def diff(self, _: str) -> None:
        """Show the patch so far"""
        files = (await self._patch()).files
        review.echo([*review.coloured(files), "", *review.statistics(files)])

    async def review(self, _: str) -> None:
        """Choose files or hunks to apply"""
        if paths := await review.offer(await self._patch()):
            show_paths("Applied", paths)

    async def apply(self, _: str) -> None:
        """Write the whole patch to your files"""
        show_paths("Applied", (await self._patch()).apply())

    async def undo(self, _: str) -> None:
        """Take back the last patch that was applied"""
        for goal in reversed(self._goals):
            if (await goal.status()).applied:
                show_paths("Undone", await goal.undo())
                # Or the next message would bring the rejected work back.
                del self._goals[self._goals.index(goal) :]
                return
        raise CoveyError(Code.INVALID_INPUT, "nothing has been applied in this conversation")

    async def model(self, name: str) -> None:
        """Show the model, or change it for this chat"""
        if name:
            self._client.use_model(name)
        say(self.model_name() or f"No model: {HOW_TO_CONFIGURE}")

    async def cost(self, _: str) -> None:
        """Show what this chat has spent"""
        spent = self._spent
        tokens = f"{spent.input_tokens:,} tokens in, {spent.output_tokens:,} out"
        say(f"{spent.turns} turns, {tokens}, ${spent.dollars:.4f}")

    async def goals(self, _: str) -> None:
        """List this repository's recent goals"""
        recent = (await self._client.goals(here=True))[:RECENT_GOALS]
        show_table(["ID", "STATUS", "GOAL"], [[g.id, g.status, g.goal[:60]] for g in recent])

    async def resume(self, goal_id: str) -> None:
        """Go on from a goal, or from the last one"""
        goal = await find_goal(self._client, goal_id or LAST)
        earlier = await goal.status()
        if earlier.root != str(self._client.root):
            raise CoveyError(Code.INVALID_INPUT, f"goal {goal.id} belongs to {earlier.root}")
        self._goals = [goal]
        say(f"> {one_line(earlier.goal)[:200]}")
        await self._report(await follow(goal, owned=True))

    async def new(self, _: str) -> None:
        """Start afresh, without the unapplied patch"""
        self._goals = []
        say("New conversation.")

    async def unapplied(self) -> str | None:
        outcome = await self._goals[-1].status() if self._goals else None
        return outcome.id if outcome and outcome.patch and not outcome.applied else None

    async def _patch(self) -> Patch:
        if not await self.unapplied():
            raise CoveyError(Code.INVALID_INPUT, "there is no unapplied patch")
        return await self._goals[-1].patch()

    async def _report(self, outcome: Outcome) -> None:
        show_answer(outcome)
        say_error(outcome)
        if outcome.patch and not outcome.applied:
            review.echo(["", *review.statistics((await self._patch()).files)])
            say(f"{patch_verdict(outcome)} Next: /diff, /review or /apply.")
