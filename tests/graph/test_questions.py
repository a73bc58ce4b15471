import random

import pytest

from covey_agents.index.graph.ask.questions import answer
from covey_agents.index.graph.cache import Graphs
from covey_protocol.errors import CoveyError
from tests.graph.test_rename_languages import CASES

SHOP = {
    "shop/__init__.py": "from .prices import with_tax as taxed\n",
    "shop/prices.py": """\
        RATE = 0.2
        def with_tax(amount):
            return round_cents(amount * (1 + RATE))
        def round_cents(amount):
            return round(amount, 2)
        """,
    "shop/carts.py": """\
        from shop import taxed
        class Cart:
            def __init__(self): self.items = []
            def total(self): return taxed(sum(self.items))
            def receipt(self): return self.total()
        class GiftCart(Cart):
            def total(self): return super().total() + 1
        class Hamper(GiftCart): ...
        def checkout(anything): return anything.total()
        """,
    "tests/test_carts.py": """\
        from shop.carts import Cart
        def test_total(): assert Cart().total() == 0
        """,
    "tests/test_other.py": "def test_other(): with_tax = 1\n",
}


@pytest.fixture
def shop(project):
    return project(SHOP)


@pytest.mark.parametrize(
    ("query", "symbol", "expected"),
    [
        ("def", "total", ["Cart.total", "GiftCart.total"]),
        ("def", "Hamper.receipt", ["Cart.receipt"]),
        ("def", "shop.prices.RATE", ["RATE"]),
        ("refs", "with_tax", ["shop/__init__.py", "shop/carts.py", "Cart.total"]),
        ("callers", "with_tax", ["Cart.total"]),
        ("callers", "Cart.total", ["Cart.receipt", "GiftCart.total", "test_total", "checkout?"]),
        ("callers", "GiftCart.total", ["checkout?", "Cart.receipt?", "test_total?"]),
        ("callers", "Cart.__init__", ["test_total"]),
        ("callees", "Cart.total", ["with_tax"]),
        ("callees", "checkout", ["Cart.total?", "GiftCart.total?"]),
        ("subclasses", "Cart", ["GiftCart", "Hamper"]),
        ("subclasses", "Cart.total", ["GiftCart.total"]),
        ("bases", "Hamper", ["GiftCart", "Cart"]),
        ("bases", "GiftCart.total", ["Cart.total"]),
        ("outline", "", ["shop", "tests"]),
        ("outline", "shop/", ["shop/__init__.py", "shop/carts.py", "shop/prices.py"]),
        ("outline", "prices.py", ["RATE", "with_tax", "round_cents"]),
        ("outline", "Cart", ["Cart.__init__", "Cart.items", "Cart.total", "Cart.receipt"]),
        ("imports", "tests", ["shop/carts.py"]),
        ("importers", "shop/prices.py", ["shop/__init__.py"]),
        ("tests", "round_cents", ["tests/test_carts.py"]),
        ("tests", "shop/prices.py", ["tests/test_carts.py"]),
    ],
)
def test_answers(shop, query, symbol, expected):
    assert shop.names(query, symbol) == expected


def test_impact_goes_outwards_to_the_tests(shop):
    found = shop.ask("impact", "round_cents")
    assert [(each.symbol, each.to) for each in found.results][:2] == [
        ("with_tax", "round_cents"),
        ("Cart.total", "with_tax"),
    ]
    assert found.tests == ["tests/test_carts.py"]


def test_interfaces_are_implemented(project):
    java = project({"A.java": "interface I {} class A implements I {} class B extends A {}"})
    assert [each.edge for each in java.ask("subclasses", "I").results] == ["implements", "inherits"]
    go = """\
        package p
        type I interface { F(); G() }
        type Full struct{}
        func (Full) F() {}
        func (Full) G() {}
        type Half struct{}
        func (Half) F() {}
        """
    assert project({"a.go": go}).names("subclasses", "I") == ["Full?"]


def test_a_default_export_is_found_under_any_name(project):
    files = {
        "lib.js": "export default function make() {}\n",
        "again.js": "export { default as build } from './lib';\n",
        "a.js": "import create from './lib';\nfunction a() { create(); }\n",
        "b.js": "import { build } from './again';\nfunction b() { build(); }\n",
    }
    assert sorted(project(files).names("callers", "make")) == ["a", "b"]


def test_an_answer_is_about_the_tree_asked_about(shop):
    assert shop.names("callers", "round_cents") == ["with_tax"]
    shop.tree = shop.store.write(shop.tree, {"shop/prices.py": b"def round_cents(): ...\n"})
    assert shop.names("callers", "round_cents") == []


def test_a_long_answer_says_how_much_is_left(shop):
    found = shop.ask("callers", "Cart.total", limit=1)
    assert (len(found.results), found.total) == (1, 4)
    assert found.text.endswith("3 more; raise the limit to see them.")


def test_quick_callers_are_the_certain_ones(shop):
    found = shop.graphs.callers(shop.tree, "shop/carts.py", "Cart.total", 5, lambda name: SHOP)
    assert [caller for _, _, caller in found] == ["Cart.receipt", "GiftCart.total", "test_total"]


def test_mermaid_dots_guesses_and_escapes_labels(project, shop):
    chart = shop.ask("callers", "Cart.total").mermaid.splitlines()
    assert chart[:4] == [
        "flowchart LR",
        '  n0["Cart.total"]',
        '  n1["Cart.receipt"]',
        "  n1 -->|calls| n0",
    ]
    assert chart[-1] == "  n4 -.->|calls| n0"
    assert '["a#34;#93;#60;b#62;.py"]' in project({'a"]<b>.py': ""}).ask("outline").mermaid


def test_the_map_keeps_to_its_budget_and_never_varies(project):
    files = {f"app/m{n}.py": f"def rarely_used_{n}(): common_helper()\n" for n in range(80)}
    made = project(files | {"app/core.py": "def common_helper(): ...\n"})
    text = made.ask("map", limit=60).text
    assert "app/core.py: common_helper()" in text and len(text) <= 60 * 3.5
    assert answer(Graphs(made.store).open(made.tree), "map", "", None, 60).text == text


@pytest.mark.parametrize(
    ("query", "symbol", "code"),
    [
        ("refs", "", "invalid_input"),
        ("refs", "a\0b", "invalid_input"),
        ("refs", "x" * 5000, "invalid_input"),
        ("refs", "Cart.missing", "not_found"),
        ("refs", "(.*", "not_found"),
        ("outline", "../up.py", "not_found"),
        ("impact", "", "invalid_input"),
    ],
)
def test_bad_input(shop, query, symbol, code):
    with pytest.raises(CoveyError) as raised:
        shop.ask(query, symbol)
    assert raised.value.code == code


def test_very_deep_code_gives_a_guess(project):
    chain = "class A:\n def f(self): return self\nA()" + ".f()" * 1500
    assert len(project({"a.py": chain}).ask("callers", "f", limit=5000).results) >= 1


@pytest.mark.parametrize(("symbol", "files"), CASES.values(), ids=CASES)
def test_damaged_sources_never_crash_it(project, symbol, files):
    chance, whole = random.Random(0), project(files)
    texts = {path: whole.store.read(whole.tree, path) for path in files}
    answered = 0
    for _ in range(6):
        path = chance.choice(list(texts))
        at = chance.randrange(len(texts[path]))
        damaged = project(
            texts | {path: texts[path][:at] + texts[path][at + chance.randint(1, 6) :]}
        )
        try:
            for query in ("refs", "callees", "subclasses", "bases", "impact"):
                answered += bool(damaged.ask(query, symbol).text)
            damaged.rename(symbol, "Fresh")
        except CoveyError as error:
            assert error.code in ("not_found", "ambiguous", "conflict", "invalid_input")
    assert answered
