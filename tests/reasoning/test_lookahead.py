"""Code that a model is given without asking, since it would spend its next turn on reading it."""

import pytest

from tests.support.model_server import call, calls

FILLER = "".join(f"v{n} = {n}\n" for n in range(200))
BODY = "".join(f"        step{n} = {n}\n" for n in range(30))
TILL = f"import decimal\n{FILLER}class Till:\n    def refund(self):\n{BODY}        return 'paid'\n"
FILES = {"src/shop/till.py": TILL}
DEFINITION = ("code_graph", {"query": "def", "symbol": "Till.refund"})
LOOKUPS = [DEFINITION, ("grep", {"pattern": "step1 ="}), ("search", {"query": "Till.refund"})]


@pytest.mark.parametrize("lookup", LOOKUPS)
async def test_a_look_up_brings_the_whole_definition(bench, lookup):
    shop = bench([calls(lookup), "Done."], FILES)
    outcome = await shop.run()
    assert "234\t        return 'paid'" in shop.requests[1].last
    assert "v100 =" not in shop.requests[1].last
    assert len(outcome.steps[0].calls) == 1


async def test_many_matches_bring_no_code(bench):
    shop = bench([call("grep", pattern="step"), "Done."], FILES)
    await shop.run()
    assert "step29" in shop.requests[1].last and "paid" not in shop.requests[1].last


async def test_the_code_is_as_it_was_when_the_call_ran(bench):
    edit = ("edit_file", {"path": "src/shop/till.py", "old": "'paid'", "new": "'owed'"})
    shop = bench([calls(DEFINITION, edit, DEFINITION), "Done."], FILES)
    await shop.run()
    before, _, after = (message["content"] for message in shop.requests[1].messages[-3:])
    assert "'paid'" in before and "'owed'" in after


async def test_a_file_that_the_policy_withholds_shows_in_no_look_up(bench):
    policy = {"rules": [{"action": "deny", "path": "src/shop/till.py"}]}
    shop = bench([calls(*LOOKUPS, ("grep", {"pattern": "RATE"})), "Done."], FILES, policy=policy)
    await shop.run()
    assert "till.py" not in shop.requests[1].last and "RATE = 0.2" in shop.requests[1].last


async def test_a_long_file_named_by_a_short_path_brings_its_imports(bench):
    shop = bench(["Done."], FILES)
    await shop.run("Fix the total of the prices, as shop/till.py does.")
    assert "1\timport decimal" in shop.requests[0].text


@pytest.mark.parametrize(
    "place", ['File "/env/site-packages/shop/till.py", line 100', "blob/main/src/shop/till.py#L100"]
)
async def test_a_line_of_an_installed_copy_or_a_link_is_shown(bench, place):
    shop = bench(["Done."], FILES)
    await shop.run(f"Fix the total of the prices.\n{place}")
    assert "80\tv78 = 78" in shop.requests[0].text and "120\tv118 = 118" in shop.requests[0].text


async def test_weaker_matches_are_named_but_not_shown(bench):
    files = {f"shop/m{n}.py": f"def voucher_{n}():\n    return 'kept'\n" for n in range(16)}
    shop = bench(["Done."], files)
    await shop.run("voucher")
    shown, _, named = shop.requests[0].text.partition("Also:")
    assert (shown.count("'kept'"), named.count(" voucher_")) == (12, 4)


@pytest.mark.parametrize(("kind", "shown"), [("change", False), ("ask", True)])
async def test_a_long_docstring_is_shown_for_a_question_but_not_for_a_change(bench, kind, shown):
    story = "".join(f"    Story line {n}.\n" for n in range(30))
    source = f'{FILLER}def voucher():\n    """Pays.\n{story}    """\n    return 7\n'
    shop = bench(["Done."], {"shop/gift.py": source})
    await shop.run("voucher", kind=kind)
    assert "return 7" in shop.requests[0].text
    assert ("Story line 20" in shop.requests[0].text) == shown
