from hypothesis import given, settings
from hypothesis import strategies as st

from covey_agents.reasoning.ledger import Claim, Ledger
from covey_protocol.budget import Budget, Usage

PRICES = st.sampled_from([0, 1e-6, 75e-6])
CLAIMS = st.builds(
    Claim, st.integers(1, 50_000), st.sampled_from([10, 8192, 128_000]), PRICES, PRICES
)
BUDGETS = st.builds(Budget, st.integers(1, 30), st.integers(1, 500_000), st.floats(0.001, 10))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(BUDGETS, st.lists(st.tuples(st.sampled_from("abcd"), CLAIMS, st.booleans())))
def test_no_order_of_turns_overspends_even_if_each_takes_all_that_it_may(budget, turns):
    ledger = Ledger()
    for call, claim, may_wait in turns:
        ledger = ledger.settling(call, ledger.held.get(call, Usage()))
        ledger = ledger.reserving(call, claim, budget, may_wait)
        total = sum(ledger.held.values(), ledger.spent)
        assert total.turns <= budget.turns and total.dollars <= budget.dollars + 1e-9
        assert total.input_tokens + total.output_tokens <= budget.tokens


def test_a_turn_that_has_waited_long_enough_takes_what_is_free():
    ledger, budget = Ledger(held={"stopped": Usage(1, 1000, 8000)}), Budget(tokens=12_000)
    claim = Claim(1000, 128_000, 0, 0)
    assert ledger.reserving("next", claim, budget, may_wait=True) == ledger
    assert ledger.reserving("next", claim, budget, may_wait=False).granted == 2000
