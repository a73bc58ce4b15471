"""Retries, fallbacks, and servers that lack something."""

import asyncio
import json

import pytest

from covey_protocol.errors import CoveyError
from tests.support.asking import asking, prompt
from tests.support.model_server import Hold, ModelServer, Reply, call, failure, say, stream

READ = '{"calls": [{"name": "read_file", "arguments": {"path": "a.py"}}], "answer": ""}'


async def one_turn(script, sent=None, pages=None, **settings):
    with ModelServer(script, pages=pages) as server:
        async with asking(server, **settings) as ask:
            try:
                return await ask(sent), server.requests, ask.shown
            except CoveyError as error:
                return error, server.requests, ask.shown


@pytest.mark.parametrize(
    ("headers", "pause"),
    [({"Retry-After": "0.1"}, "0.1 s"), ({"retry-after-ms": "200", "Retry-After": "90"}, "0.2 s")],
)
async def test_retry_after_is_honoured(headers, pause):
    turn, _, shown = await one_turn([failure(429, headers=headers), "Done."])
    assert (turn.text, turn.retries) == ("Done.", 1)
    assert pause in shown[0][1]


async def test_retries_are_bounded_and_the_sdk_adds_none():
    error, requests, _ = await one_turn(lambda _: failure(503, "overloaded"))
    assert (error.code, len(requests)) == ("provider_error", 6)
    assert "overloaded" in error.message


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (failure(401, "Incorrect API key: the-secret"), "provider_auth"),
        (failure(429, "no", code="insufficient_quota"), "provider_quota"),
        (failure(429, "no", type="credit_balance_exhausted"), "provider_quota"),
        (failure(429, "no", code="team_spend_limit_exceeded"), "provider_quota"),
        (failure(402, "Insufficient Balance"), "provider_quota"),
        (failure(404, "model 'fake' not found"), "provider_error"),
        (failure(400, "bad request"), "provider_error"),
        (say("", finish_reason="content_filter"), "provider_error"),
    ],
)
async def test_what_waiting_cannot_mend_fails_at_once_even_with_a_fallback(reply, code):
    error, requests, _ = await one_turn([reply, "Done."], api_key="the-secret", fallback="other")
    assert (error.code, len(requests)) == (code, 1)
    assert "the-secret" not in error.message


@pytest.mark.parametrize(
    "refusal",
    [
        "max_tokens is too large: 32000. This model supports at most 16384 completion tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "'max_tokens' is too large: 32000. This model's maximum context length is 9000 tokens",
    ],
)
async def test_a_limit_that_the_server_finds_too_high_is_lowered(refusal):
    def reply(request):
        return failure(400, refusal) if request.body["max_tokens"] > 8192 else "Done."

    with ModelServer(reply) as server:
        async with asking(server) as ask:
            turns = [await ask(output_limit=32_000), await ask(output_limit=32_000)]
    assert [turn.text for turn in turns] == ["Done.", "Done."]
    assert [each.body["max_tokens"] for each in server.requests] == [32_000, 16_000, 8000, 8000]


async def test_a_web_page_at_the_base_url_is_named_and_not_retried():
    page = Reply(body="<html>Sign in</html>", headers={"Content-Type": "text/html"})
    error, requests, _ = await one_turn([page])
    assert "base URL: it answered with a web page" in error.message and len(requests) == 1


async def test_a_wait_of_hours_is_reported_instead():
    error, requests, _ = await one_turn([failure(429, headers={"Retry-After": "7200"})])
    assert "7200 s" in error.message and len(requests) == 1


async def test_a_redirect_is_not_followed_with_the_key():
    with ModelServer(["Done."]) as other:
        moved = Reply(status=307, body={}, headers={"Location": f"{other.url}/chat/completions"})
        error, _, _ = await one_turn([moved], api_key="the-secret")
    assert (error.code, other.requests) == ("provider_error", [])


async def test_the_fallback_stands_in_with_its_own_key_until_the_provider_is_back():
    with ModelServer(lambda _: failure(500)) as down, ModelServer(lambda _: "Done.") as spare:
        fallback = {"name": "spare", "base_url": spare.url}
        async with asking(down, api_key="the-secret", fallback=fallback) as ask:
            turns = [await ask(), await ask()]
    assert [turn.model for turn in turns] == ["spare", "spare"]
    assert "stood in" in turns[1].notes[0]
    assert len(down.requests) == 2
    assert "the-secret" not in str(spare.requests[0].headers)


async def test_a_server_that_is_not_there_is_named():
    with ModelServer() as gone:
        pass
    async with asking(gone) as ask:
        with pytest.raises(CoveyError, match=f"{gone.url} cannot be reached"):
            await ask()


async def test_silence_past_the_timeout_is_not_retried():
    error, requests, _ = await one_turn([Hold()], timeout=0.1)
    assert "silent" in error.message and len(requests) == 1


async def test_cancelling_hangs_up():
    with ModelServer([hold := Hold()]) as server:
        async with asking(server) as ask:
            asked = asyncio.create_task(ask())
            await asyncio.to_thread(hold.wait)
            asked.cancel()
            assert await asyncio.to_thread(hold.abandoned.wait, 30)


@pytest.mark.parametrize(
    ("reply", "window"),
    [
        (failure(400, "too long", code="context_length_exceeded"), None),
        (failure(400, "This model's maximum context length is 8192 tokens. However..."), 8192),
        (failure(400, "no", type="exceed_context_size_error", n_prompt_tokens=9, n_ctx=4096), 4096),
    ],
)
async def test_an_overflow_is_a_turn_that_costs_nothing(reply, window):
    turn, requests, _ = await one_turn([reply])
    assert (turn.overflow, turn.window, turn.usage.turns, len(requests)) == (True, window, 0, 1)


@pytest.mark.parametrize(
    "pages",
    [
        {"/props": {"default_generation_settings": {"n_ctx": 9000}}},
        {"/v1/models": {"data": [{"id": "other"}, {"id": "fake", "max_model_len": 9000}]}},
        {"/api/ps": {"models": [{"name": "fake:latest", "context_length": 9000}]}},
        {"/api/v0/models": {"data": [{"id": "fake", "loaded_context_length": 9000}]}},
    ],
)
async def test_a_server_is_asked_for_its_window(pages):
    turn, requests, _ = await one_turn(["Done."], pages=pages, context_window=32_000)
    assert (turn.window, len(requests)) == (9000, 1)


async def test_a_prompt_that_was_silently_cut_is_noticed_from_the_count():
    long = prompt("word " * 8000)
    turn, _, _ = await one_turn([say("A guess.", usage={"prompt_tokens": 4096})], long)
    assert (turn.overflow, turn.window, turn.text) == (True, 4096, "")
    turn, _, _ = await one_turn([say("Done.", usage={"prompt_tokens": 8100})], long)
    assert turn.text == "Done."


async def test_a_prompt_that_ollama_cut_is_noticed_once_the_model_is_loaded():
    loaded = []

    def load(_):
        loaded.append({"name": "fake", "context_length": 4096})
        return say("A guess.", usage={"prompt_tokens": 700})

    turn, _, _ = await one_turn([load], prompt("word " * 4000), {"/api/ps": {"models": loaded}})
    assert (turn.overflow, turn.window) == (True, 4096)


@pytest.mark.parametrize(
    ("script", "pages"),
    [
        ([failure(400, "registry/fake does not support tools")], None),
        ([failure(400, '"auto" tool choice requires --enable-auto-tool-choice')], None),
        ([failure(500, "tools param requires --jinja flag")], None),
        ([], {"/props": {"chat_template_caps": {"supports_tools": False}}}),
    ],
)
async def test_without_native_tools_calls_come_in_a_constrained_envelope(script, pages):
    turn, requests, _ = await one_turn([*script, READ], pages=pages)
    body = requests[-1].body
    assert [(each.name, each.arguments) for each in turn.calls] == [("read_file", {"path": "a.py"})]
    assert "tools" not in body and "edit_file" in body["messages"][0]["content"]
    assert "edit_file" in json.dumps(body["response_format"]["json_schema"]["schema"])


async def test_the_envelope_does_without_a_schema_that_the_server_refuses():
    script = [failure(400, "response_format is unavailable"), '{"calls": [], "answer": "Done."}']
    turn, requests, _ = await one_turn(script, tools="json")
    assert turn.text == "Done." and "response_format" not in requests[1].body


def without_tools(text):
    return lambda request: say(text, usage={"prompt_tokens": len(request.text) // 4})


CODE = "Change it to:\n```python\nreturn a + b\n```"


@pytest.mark.parametrize(
    "reply",
    [
        without_tools("Could you paste the function?"),
        without_tools(CODE),
        say("I don\u2019t have access to your files.", usage={"prompt_tokens": 0}),
    ],
)
async def test_a_server_that_silently_drops_tools_is_noticed(reply):
    sent = prompt("Fix the total. " * 20, wants_change=True)
    with ModelServer([reply, READ]) as server:
        async with asking(server) as ask:
            first, second = await ask(sent), await ask(sent)
    assert first.problem and second.calls and "tools" not in server.requests[1].body


async def test_a_low_count_alone_only_adds_a_note():
    turn, _, _ = await one_turn([without_tools(CODE)], prompt("Why is it wrong? " * 20))
    assert turn.text == CODE and 'tools = "json"' in turn.notes[0]


async def test_a_model_that_has_called_a_tool_is_not_doubted():
    with ModelServer([call("list_files"), without_tools("I have no tools for that.")]) as server:
        async with asking(server) as ask:
            _, second = await ask(), await ask()
    assert (second.problem, second.notes) == (None, [])


async def test_a_reply_that_repeats_itself_for_ever_is_stopped():
    chunk = json.dumps({"choices": [{"delta": {"content": "and so on, "}}]})
    turn, _, _ = await one_turn([stream([f"data: {chunk}\n"] * 2000)])
    assert turn.problem and len(turn.text) < 5000


async def test_a_reply_is_shown_as_it_arrives_with_its_thought_apart():
    pieces = ["<think>", "Hm.", "</think>", "It ", "adds."]
    chunks = [json.dumps({"choices": [{"delta": {"content": piece}}]}) for piece in pieces]
    _, _, shown = await one_turn([stream(f"data: {data}\n" for data in [*chunks, "[DONE]"])])
    assert [each for each in shown if each[1]] == [
        ("thought", "Hm."),
        ("text", "It "),
        ("text", "adds."),
    ]


async def test_usage_is_priced_and_estimated_where_the_server_gives_none():
    counted = say("Done.", usage={"prompt_tokens": 100, "completion_tokens": 10})
    turn, _, _ = await one_turn([counted], input_price=2.0, output_price=10.0)
    assert turn.usage.dollars == pytest.approx(0.0003)
    whole = Reply(body={"choices": [{"message": call("list_files").message}]})
    turn, _, _ = await one_turn([whole])
    assert turn.usage.input_tokens > 100 and turn.usage.dollars == 0
