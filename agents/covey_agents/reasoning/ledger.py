"""What a goal has spent on models. Steps reserve a turn here before they take it."""

from msgspec import Struct, field

from covey_protocol.budget import Budget, Usage

LEAST_REPLY_TOKENS = 64
AMPLE_REPLY_TOKENS = 8192
"""With more than this left, a reply's length is left to the server."""


class Ledger(Struct, frozen=True):
    spent: Usage = field(default_factory=Usage)
    refusal: str | None = None
    """Why the reservation that made this version was refused."""

    def corrected(self, reserved: Usage, actual: Usage) -> "Ledger":
        refund = Usage(
            -reserved.turns, -reserved.input_tokens, -reserved.output_tokens, -reserved.dollars
        )
        return Ledger(self.spent + refund + actual)

    def reserving(self, wanted: Usage, budget: Budget) -> "Ledger":
        total = self.spent + wanted
        if total.turns > budget.turns:
            return Ledger(self.spent, f"turns = {budget.turns}")
        if _tokens(total) + LEAST_REPLY_TOKENS > budget.tokens:
            return Ledger(self.spent, f"tokens = {budget.tokens}")
        if total.dollars >= budget.dollars:
            return Ledger(self.spent, f"dollars = {budget.dollars:g}")
        return Ledger(total)

    def reply_limit(self, budget: Budget, dollars_a_token: float) -> int | None:
        left = budget.tokens - _tokens(self.spent)
        if dollars_a_token:
            left = min(left, int((budget.dollars - self.spent.dollars) / dollars_a_token))
        return max(left, LEAST_REPLY_TOKENS) if left < AMPLE_REPLY_TOKENS else None


def _tokens(usage: Usage) -> int:
    return usage.input_tokens + usage.output_tokens
