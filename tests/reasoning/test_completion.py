"""Single turns for other agents: `complete` and `summarize`."""

import pytest

from covey_protocol.errors import CoveyError
from tests.support.model_server import failure

SCHEMA = {"type": "object", "properties": {"size": {"type": "integer"}}, "required": ["size"]}
RESULTS = {"a": "The total is in shop/cart.py:1.", "b": "The rate is in shop/tax.py:1."}


async def test_a_role_has_its_own_model_and_json_is_found_in_prose(bench):
    shop = bench(
        ['<think>{}</think>Here it\'s:\n```json\n{"size": 3,}\n```'], model={"planner": "p"}
    )
    async with shop.client() as covey:
        value = await covey.call("complete", prompt="Size?", role="planner", schema=SCHEMA)
    body = shop.requests[0].body
    assert (value, body["model"], "tools" in body) == ({"size": 3}, "p", False)
    assert body["response_format"]["json_schema"]["schema"]["required"] == ["size"]


@pytest.mark.parametrize("text", ["Three.", '{"size": "big"}', '{"size": 3'])
async def test_a_reply_of_the_wrong_shape_is_an_error_that_carries_it(bench, text):
    shop = bench([text])
    async with shop.client() as covey:
        with pytest.raises(CoveyError) as raised:
            await covey.call("complete", prompt="Size?", schema=SCHEMA)
    assert (raised.value.code, raised.value.details, len(shop.requests)) == ("parse_error", text, 1)


async def test_a_schema_cannot_make_the_agent_fetch_an_address(bench):
    shop = bench([])
    async with shop.client() as covey:
        with pytest.raises(CoveyError, match="only to its own parts"):
            await covey.call("complete", prompt="Size?", schema={"$ref": shop.model.url})


async def test_a_summary_is_written_and_its_citations_are_checked(bench):
    shop = bench(["See shop/cart.py:1 and shop/cart.py:99."])
    async with shop.client() as covey:
        answer = await covey.call("summarize", question="Where?", results=RESULTS)
    assert RESULTS["b"] in shop.requests[0].text
    assert answer["citations"] == [{"path": "shop/cart.py", "start_line": 1, "end_line": 1}]
    assert "shop/cart.py:99" in answer["notes"][0]


async def test_a_cited_name_may_hold_spaces_and_brackets(bench):
    files = {"my file.py": "x\n", "app/[id]/page.tsx": "y\n"}
    shop = bench(["See `my file.py:1` and app/[id]/page.tsx:1."], files)
    async with shop.client() as covey:
        answer = await covey.call("summarize", question="Where?", results=RESULTS)
    assert [each["path"] for each in answer["citations"]] == list(files) and not answer["notes"]


@pytest.mark.parametrize("model", [{}, {"name": None}])
async def test_without_a_working_model_the_reports_are_the_summary(bench, model):
    shop = bench([failure(401)], model=model)
    async with shop.client() as covey:
        answer = await covey.call("summarize", question="Where?", results=RESULTS)
    assert all(report in answer["answer"] for report in RESULTS.values())
    assert len(answer["citations"]) == 2 and "as they are" in answer["notes"][0]
