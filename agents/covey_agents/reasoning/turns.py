"""A call's model turns. Each is budgeted, then logged, so that a replay never pays for it again."""

import asyncio
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from msgspec import Struct

from covey_agents.config.settings import Settings
from covey_agents.models.conversation import Prompt, Turn
from covey_agents.models.gateway import Gateway
from covey_agents.models.profile import Profile, load_profile
from covey_agents.reasoning.ledger import Claim, Ledger
from covey_bus.context import Context
from covey_protocol.budget import Usage
from covey_protocol.errors import Code, CoveyError

LEDGER = "model-spending"
LONGEST_REPLY = 128_000
POLL_SECONDS = 0.05
PATIENCE_SECONDS = 300
"""A step that was stopped in mid-turn never gives back what it reserved."""


class Assignment(Struct, frozen=True):
    """The model that a role stands for, with all that decisions need to know of it."""

    role: str
    model: str
    window: int | None
    input_price: float
    """Dollars a token, here or at the fallback if that is dearer."""
    output_price: float
    stronger: str | None
    """The role that takes over when this one fails."""
    longest_reply: int = LONGEST_REPLY

    def cannot_hold(self, prompt: Prompt) -> bool:
        """Estimates run high, so the server is left to judge a near miss."""
        return self.window is not None and prompt.tokens > self.window * 1.1


class Turns:
    def __init__(self, ctx: Context, settings: Settings, gateway: Gateway) -> None:
        self._ctx, self._settings, self._gateway = ctx, settings, gateway
        self._unsettled: Usage | None = None
        """What the last turn used. It is settled with the next reservation, to save a write."""
        self._underestimate = 0
        """The tokens that the server last counted beyond the estimate."""
        self.notes: list[str] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After a cancellation, another agent may replay this call and settle it.
        if kind is None or issubclass(kind, Exception):
            await self._settle()

    def note(self, text: str) -> None:
        """Tells the user, once."""
        if text not in self.notes:
            self.notes.append(text)
            self._ctx.progress(text)

    @cached_property
    def _profile(self) -> Profile:
        return load_profile(self._settings, self._ctx.scope.model)

    async def assign(self, role: str) -> Assignment:
        async def look_up() -> Assignment:
            endpoint = self._profile.endpoint(role)
            fallback = self._profile.fallback_for(endpoint)
            window = (await self._gateway.connect(endpoint)).traits.window
            from covey_agents.models import prices  # cheap, now that the library is loaded

            longest = endpoint.options.max_output_tokens or min(
                window or LONGEST_REPLY, LONGEST_REPLY
            )
            if fallback != endpoint:
                longest = max(longest, fallback.options.max_output_tokens or LONGEST_REPLY)
            input_price, output_price = prices.dearest(endpoint, fallback)
            stronger = self._profile.stronger_than(role)
            return Assignment(
                role, repr(endpoint), window, input_price, output_price, stronger, longest
            )

        return await self._ctx.record("model", look_up, Assignment)

    async def take(self, model: Assignment, prompt: Prompt, quiet: bool = False) -> Turn:
        """Raises `budget_exceeded` rather than start a turn that the goal cannot afford."""
        estimate = prompt.tokens
        granted = await self._reserve(
            Claim(
                estimate + self._underestimate,
                model.longest_reply,
                model.input_price,
                model.output_price,
            )
        )
        limit = granted if granted < model.longest_reply else None

        def show(text: str, kind: Any) -> None:
            if kind == "status" or not quiet:
                self._ctx.progress(text, kind)

        self._unsettled = Usage()
        turn = await self._ctx.record(
            "turn", lambda: self._gateway.ask(self._profile, model.role, prompt, show, limit), Turn
        )
        self._unsettled = turn.usage
        self._underestimate = max(0, turn.usage.input_tokens - estimate)
        if limit:  # the budget is short, so other steps may be waiting
            await self._settle()
        for note in turn.notes:
            self.note(note)
        return turn

    async def _reserve(self, claim: Claim) -> int:
        ctx, may_wait = self._ctx, True

        def reserving(ledger: Ledger) -> Ledger:
            settled = ledger.settling(ctx.key, self._unsettled or Usage())
            return settled.reserving(ctx.key, claim, ctx.scope.budget, may_wait)

        while True:
            ledger = await ctx.update(LEDGER, reserving, Ledger())
            self._unsettled = None
            if ledger.refusal:
                raise CoveyError(
                    Code.BUDGET_EXCEEDED,
                    f"the goal has used up its budget ({ledger.refusal}); "
                    "raise it under [budget], or with a --max-* option",
                )
            if ledger.granted:
                return ledger.granted
            may_wait = await self._others_settle(ledger)

    async def _others_settle(self, seen: Ledger) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while await self._ctx.shared(LEDGER, seen) == seen:
                    await asyncio.sleep(POLL_SECONDS)
                return True
        return False

    async def _settle(self) -> None:
        if (usage := self._unsettled) is not None:
            self._unsettled = None
            await self._ctx.update(
                LEDGER, lambda ledger: ledger.settling(self._ctx.key, usage), Ledger()
            )
