"""What a goal has spent on models, and what the turns in flight may still cost.

A turn reserves its input and its longest reply first, so steps side by side cannot overspend.
"""

from msgspec import Struct, field

from covey_protocol.budget import Budget, Usage

LEAST_REPLY_TOKENS = 64
AMPLE_REPLY_TOKENS = 8192
"""With less than this free, a turn waits for those in flight to give back what they do not use."""
LONGEST_LIMIT = 32_000
"""Many models refuse a higher limit on a reply."""


class Claim(Struct, frozen=True):
    """What a turn asks for. Prices are in dollars a token."""

    input_tokens: int
    longest_reply: int
    """Where the model stops if it is given no limit."""
    input_price: float
    output_price: float

    def usage(self, reply_tokens: int) -> Usage:
        dollars = self.input_tokens * self.input_price + reply_tokens * self.output_price
        return Usage(1, self.input_tokens, reply_tokens, dollars)


class Ledger(Struct, frozen=True, omit_defaults=True):
    """`granted` and `refusal` answer the reservation that made this version; neither means wait."""

    spent: Usage = field(default_factory=Usage)
    held: dict[str, Usage] = {}
    """By the call whose turn is in flight."""
    granted: int = 0
    """The tokens that the reply may take."""
    refusal: str | None = None

    def settling(self, call: str, actual: Usage) -> "Ledger":
        held = {other: usage for other, usage in self.held.items() if other != call}
        return Ledger(self.spent + actual, held)

    def reserving(self, call: str, claim: Claim, budget: Budget, may_wait: bool) -> "Ledger":
        committed = sum(self.held.values(), self.spent)
        if committed.turns >= budget.turns:
            return Ledger(self.spent, self.held, refusal=f"turns = {budget.turns}")
        free, bound = _affordable(claim, committed, budget)
        if free < min(AMPLE_REPLY_TOKENS, claim.longest_reply) and self.held and may_wait:
            return Ledger(self.spent, self.held)
        if free < min(LEAST_REPLY_TOKENS, claim.longest_reply):
            return Ledger(self.spent, self.held, refusal=bound)
        share = max(free // 2, min(free, AMPLE_REPLY_TOKENS))  # the rest is for other steps
        granted = claim.longest_reply if claim.longest_reply <= share else min(share, LONGEST_LIMIT)
        return Ledger(self.spent, self.held | {call: claim.usage(granted)}, granted)


def _affordable(claim: Claim, committed: Usage, budget: Budget) -> tuple[int, str]:
    """The longest reply that the budget allows, and the setting that bounds it."""
    total = committed + claim.usage(0)
    tokens = budget.tokens - total.input_tokens - total.output_tokens
    dollars = budget.dollars - total.dollars
    if dollars < tokens * claim.output_price or dollars < 0:
        bought = int(dollars / claim.output_price) if dollars > 0 else 0
        return bought, f"dollars = {budget.dollars:g}"
    return tokens, f"tokens = {budget.tokens}"
