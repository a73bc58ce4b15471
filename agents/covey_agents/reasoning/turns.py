"""A call's model turns. Each is budgeted, then logged, so that a replay never pays for it again."""

from functools import cached_property
from typing import Any, Self

from msgspec import Struct

from covey_agents.config.settings import Settings
from covey_agents.models.conversation import Prompt, Turn
from covey_agents.models.gateway import Gateway
from covey_agents.models.profile import MAIN, Profile, load_profile
from covey_agents.reasoning.ledger import Ledger
from covey_bus.context import Context
from covey_protocol.budget import Usage
from covey_protocol.errors import Code, CoveyError

LEDGER = "model-spending"
QUOTED_TOKENS = 10_000


class Assignment(Struct, frozen=True):
    """The model that a role stands for, with all that decisions need to know of it."""

    role: str
    model: str
    window: int | None
    input_price: float
    """Dollars a token."""
    output_price: float
    stronger: str | None
    """The role that takes over when this one fails."""


class Turns:
    def __init__(self, ctx: Context, settings: Settings, gateway: Gateway) -> None:
        self._ctx, self._settings, self._gateway = ctx, settings, gateway
        self._reserved = self._actual = Usage()
        self.notes: dict[str, None] = {}
        """For the user, in order and without repeats."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._reserved != self._actual and kind in (None, CoveyError):
            await self._ctx.update(LEDGER, self._settled, Ledger())

    @cached_property
    def _profile(self) -> Profile:
        return load_profile(self._settings, self._ctx.scope.model)

    async def assign(self, role: str) -> Assignment:
        async def look_up() -> Assignment:
            endpoint = self._profile.endpoint(role)
            connection = await self._gateway.connect(endpoint)
            above = {"cheap": (MAIN, "strong"), "strong": ()}.get(role, ("strong",))
            return Assignment(
                role,
                repr(endpoint),
                connection.traits.window,
                connection.quote(QUOTED_TOKENS, 0) / QUOTED_TOKENS,
                connection.quote(0, QUOTED_TOKENS) / QUOTED_TOKENS,
                next((r for r in above if self._profile.roles.get(r, endpoint) != endpoint), None),
            )

        return await self._ctx.record("model", look_up, Assignment)

    async def take(self, model: Assignment, prompt: Prompt, quiet: bool = False) -> Turn:
        """Raises `budget_exceeded` rather than start a turn that the goal cannot afford."""
        ctx, budget, tokens = self._ctx, self._ctx.scope.budget, prompt.tokens
        wanted = Usage(1, tokens, 0, tokens * model.input_price)
        ledger = await ctx.update(
            LEDGER, lambda ledger: self._settled(ledger).reserving(wanted, budget), Ledger()
        )
        self._reserved = self._actual = Usage()
        if ledger.refusal:
            raise CoveyError(
                Code.BUDGET_EXCEEDED,
                f"the goal has used up its budget ({ledger.refusal}); raise it under [budget]",
            )

        def show(text: str, kind: Any) -> None:
            if kind == "status" or not quiet:
                ctx.progress(text, kind)

        async def ask() -> Turn:
            limit = ledger.reply_limit(budget, model.output_price)
            return await self._gateway.ask(self._profile, model.role, prompt, show, limit)

        self._reserved = wanted
        turn = await ctx.record("turn", ask, Turn)
        self._actual = turn.usage
        self.notes |= dict.fromkeys(turn.notes)
        return turn

    def _settled(self, ledger: Ledger) -> Ledger:
        return ledger.corrected(self._reserved, self._actual)
