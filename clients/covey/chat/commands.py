"""What a message does, and each of the chat's commands."""

import asyncio
import os
from collections.abc import Awaitable, Callable

from covey.chat.prompt import without_marks
from covey.cli import diffs
from covey.cli.connection import LAST, find_goal
from covey.cli.following import follow
from covey.cli.outcomes import say_error, show_answer
from covey.cli.output import one_line, say
from covey.cli.patching import show_paths
from covey.cli.review import review
from covey.cli.summaries import show_goals
from covey.conversation import Conversation
from covey.goal import Goal
from covey.lasting.client import LastingClient
from covey.wording import patch_verdict, spending
from covey_agents.models.profile import HOW_TO_CONFIGURE, resolve
from covey_protocol.budget import Usage
from covey_protocol.errors import Code, CoveyError
from covey_protocol.outcome import Outcome

RECENT_GOALS = 10


class Chat:
    def __init__(self, clients: LastingClient) -> None:
        self._clients = clients
        self._spent = Usage()
        self.conversation = Conversation(clients)
        self.files: frozenset[str] = frozenset()

    async def list_files(self) -> None:
        """For `@` to complete."""
        client = await self._clients.get()
        await client.refresh()
        if client.tree:
            self.files = frozenset(await asyncio.to_thread(client.trees.store.files, client.tree))

    async def model_name(self) -> str | None:
        profile = resolve((await self._clients.get()).settings.model, os.environ)
        return repr(profile.endpoint("reasoning")) if profile else None

    async def send(self, text: str, kind: str = "change") -> None:
        goal = await self.conversation.submit(without_marks(text, self.files), say, kind=kind)
        outcome = await follow(goal, owned=True)
        self._spent += outcome.usage
        await _report(goal, outcome)

    async def ask(self, question: str) -> None:
        """Ask without allowing any change"""
        await self.send(question, kind="ask")

    async def diff(self, _: str) -> None:
        """Show the patch so far"""
        diffs.show_patch((await (await self._unapplied()).patch()).files)

    async def review(self, _: str) -> None:
        """Choose files or hunks to apply"""
        goal = await self._unapplied()
        if (selection := await review((await goal.patch()).files)) != {}:
            show_paths("Applied", await self.conversation.apply(goal, selection))

    async def apply(self, _: str) -> None:
        """Write the whole patch to your files"""
        show_paths("Applied", await self.conversation.apply(await self._unapplied()))

    async def discard(self, _: str) -> None:
        """Drop the patch so far"""
        await self._unapplied()
        await self.conversation.discard()
        say("Discarded.")

    async def undo(self, _: str) -> None:
        """Take back the last patch that was applied"""
        later = await self.conversation.unapplied()
        show_paths("Undone", await self.conversation.undo())
        if later:
            say(f"The unapplied patch that built on it is set aside: `covey diff {later.id}`.")

    async def model(self, name: str) -> None:
        """Show the model, or change it for this chat"""
        if name:
            await self._clients.use_model(name)
        say(await self.model_name() or f"No model: {HOW_TO_CONFIGURE}")

    async def cost(self, _: str) -> None:
        """Show what this chat has spent"""
        say(spending(self._spent))

    async def goals(self, _: str) -> None:
        """List this repository's recent goals"""
        show_goals((await (await self._clients.get()).goals(here=True))[:RECENT_GOALS])

    async def resume(self, goal_id: str) -> None:
        """Go on from a goal, or from the last one"""
        goal = await find_goal(await self._clients.get(), goal_id or LAST)
        earlier = await goal.status()
        if earlier.root != str(self._clients.root):
            raise CoveyError(Code.INVALID_INPUT, f"goal {goal.id} belongs to {earlier.root}")
        self.conversation = Conversation(self._clients, goal.id)
        say(f"> {one_line(earlier.goal)[:200]}")
        await _report(goal, await follow(goal, owned=True))

    async def new(self, _: str) -> None:
        """Start afresh, without the unapplied patch"""
        self.conversation = Conversation(self._clients)
        say("New conversation.")

    async def _unapplied(self) -> Goal:
        if goal := await self.conversation.unapplied():
            return goal
        raise CoveyError(Code.INVALID_INPUT, "there is no unapplied patch")


# Each takes the text after its name, and its docstring is its line in `/help`.
ACTIONS: dict[str, Callable[[Chat, str], Awaitable[None]]] = {
    name: getattr(Chat, name)
    for name in (
        *("ask", "diff", "review", "apply", "discard", "undo"),
        *("model", "cost", "goals", "resume", "new"),
    )
}


async def _report(goal: Goal, outcome: Outcome) -> None:
    show_answer(outcome)
    say_error(outcome)
    if outcome.patch and not outcome.applied:
        diffs.echo(["", *diffs.statistics((await goal.patch()).files)])
        say(f"{patch_verdict(outcome)} Next: /diff, /review, /apply or /discard.")
