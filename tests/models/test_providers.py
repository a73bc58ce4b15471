"""Each provider's own protocol, on mocks that follow its SDK's types."""

import json
import re

import msgspec
import pytest

from covey_agents.models.conversation import Exchange, Media, Turn
from covey_protocol.errors import CoveyError
from tests.support.asking import asking, prompt
from tests.support.model_server import ModelServer, Reply, call, failure, stream

ARGUMENTS = '{"path": "a.py"}'


def events(*values):
    names = (f"event: {value['type']}\n" if "type" in value else "" for value in values)
    return stream(f"{name}data: {json.dumps(v)}\n" for name, v in zip(names, values, strict=True))


def anthropic(stop="tool_use", upto=None, count=1):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 900, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    use = {"type": "tool_use", "name": "read_file", "input": {}}
    blocks = [(thinking, "signature_delta", "signature", "SIGNED")]
    blocks += [
        (use | {"id": f"t{n}"}, "input_json_delta", "partial_json", ARGUMENTS) for n in range(count)
    ]
    sent = [{"type": "message_start", "message": message | {"model": "claude-sonnet-5-5"}}]
    for index, (block, kind, key, value) in enumerate(blocks):
        sent += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "ping"},
            {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: value}},
            {"type": "content_block_stop", "index": index},
        ]
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}}
    return events(*[*sent, end, {"type": "message_stop"}][:upto])


def responses(upto=None, status="completed"):
    head = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5.6", "output": []}
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    made = {"type": "function_call", "id": "fc_1", "call_id": "t1", "name": "read_file"}
    usage = {"input_tokens": 910, "output_tokens": 20, "total_tokens": 930}
    usage |= {"input_tokens_details": {"cached_tokens": 0}}
    usage |= {"output_tokens_details": {"reasoning_tokens": 5}}
    end = head | {"status": status, "usage": usage}
    if status == "incomplete":
        end["incomplete_details"] = {"reason": "max_output_tokens"}
    sent = [
        ("created", {"response": head | {"status": "in_progress"}}),
        ("output_item.added", {"output_index": 0, "item": thought | {"encrypted_content": "SI"}}),
        (
            "output_item.done",
            {"output_index": 0, "item": thought | {"encrypted_content": "SIGNED"}},
        ),
        ("output_item.added", {"output_index": 1, "item": made | {"arguments": ""}}),
        (
            "function_call_arguments.delta",
            {"output_index": 1, "item_id": "fc_1", "delta": ARGUMENTS},
        ),
        ("output_item.done", {"output_index": 1, "item": made | {"arguments": ARGUMENTS}}),
        (status, {"response": end}),
    ]
    return events(*[{"type": f"response.{kind}", **rest} for kind, rest in sent][:upto])


def gemini(finish="STOP"):
    part = {"functionCall": {"name": "read_file", "args": {"path": "a.py"}}}
    content = {"role": "model", "parts": [part | {"thoughtSignature": "SIGNEDAA"}]}
    usage = {"promptTokenCount": 910, "candidatesTokenCount": 15, "thoughtsTokenCount": 5}
    candidate = {"content": content, "finishReason": finish}
    return events({"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-3"})


def gemini_as_chat():
    made = call("read_file", path="a.py").message["tool_calls"][0]
    made["extra_content"] = {"google": {"thought_signature": "SIGNED"}}
    usage = {"prompt_tokens": 910, "completion_tokens": 15, "total_tokens": 930}
    return events(
        {"choices": [{"delta": {"tool_calls": [made]}}], "usage": usage},
        {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage},
    )


def thinking_chat(field):
    usage = {"prompt_tokens": 910, "completion_tokens": 20}
    return Reply(call("read_file", path="a.py").message | {field: "SIGNED"}, usage=usage)


async def two_turns(name, *script, output_limit=None, **settings):
    """The second request carries the first turn as the log gives it back."""
    with ModelServer(script, name) as server:
        async with asking(server, api_key="the-key", **settings) as ask:
            turn = msgspec.json.decode(msgspec.json.encode(await ask()), type=Turn)
            await ask(prompt(exchanges=[Exchange(turn, ["x = 1"])]), output_limit=output_limit)
    return turn, server.requests


@pytest.mark.parametrize(
    ("name", "reply", "path"),
    [
        ("anthropic:claude-sonnet-5-5", anthropic(), "/v1/messages"),
        ("openai:gpt-5.6", responses(), "/v1/responses"),
        ("gemini:gemini-3-pro-preview", gemini(), ":streamGenerateContent"),
        ("gemini-3-pro-preview", gemini_as_chat(), "/v1/chat/completions"),
        ("deepseek:deepseek-reasoner", thinking_chat("reasoning_content"), "/v1/chat/completions"),
        ("deepseek-reasoner", thinking_chat("reasoning_content"), "/v1/chat/completions"),
        ("ollama:qwen3:8b", thinking_chat("reasoning"), "/v1/chat/completions"),
        ("vllm:qwen3", thinking_chat("reasoning"), "/v1/chat/completions"),
        ("openrouter:qwen/qwen3", thinking_chat("reasoning"), "/v1/chat/completions"),
    ],
)
async def test_a_call_is_read_and_its_reasoning_is_echoed_after_a_replay(name, reply, path):
    turn, (first, second) = await two_turns(name, reply, reply)
    assert [(each.name, each.arguments) for each in turn.calls] == [("read_file", {"path": "a.py"})]
    assert (turn.usage.input_tokens, turn.usage.output_tokens) == (910, 20)
    assert path in first.path and "the-key" in str(first.headers)
    assert "SIGNED" in json.dumps(second.body) and "x = 1" in json.dumps(second.body)
    patience = first.headers.get("x-stainless-read-timeout") or first.headers["x-server-timeout"]
    assert float(patience) > 600, "a local model may read its prompt for ten minutes"
    assert not {"temperature", "top_p", "stop"} & first.body.keys()


CHAT_TURNS = [call("list_files"), "", thinking_chat("reasoning_content"), call("list_files")]
MANY_CALLS = anthropic(count=30)


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("x", CHAT_TURNS * 2),
        ("deepseek:deepseek-reasoner", [call("list_files")] * 4 + CHAT_TURNS * 2),
        ("anthropic:claude-sonnet-5-5", [anthropic(), MANY_CALLS] * 3),
        ("openai:gpt-5.6", [responses(), responses(status="incomplete")] * 3),
        ("gemini:gemini-3-pro-preview", [gemini(), gemini("MAX_TOKENS")] * 3),
    ],
)
async def test_a_conversation_sent_turn_by_turn_equals_one_sent_at_once(name, script):
    with ModelServer([*script, script[0], script[0]], name) as server:
        async with asking(server) as ask:
            sent = prompt()
            for number in range(len(script)):
                turn = await ask(sent)
                sent.exchanges.append(Exchange(turn, ["ok"] * len(turn.calls), f"Remark {number}"))
            await ask(sent)
        async with asking(server) as ask:
            await ask(sent)
    by_turns, at_once = (request.body for request in server.requests[-2:])
    assert by_turns == at_once
    assert re.findall(r"Remark (\d+)", json.dumps(by_turns)) == list(map(str, range(len(script))))


async def test_openai_is_asked_to_store_nothing_and_its_price_is_known():
    turn, requests = await two_turns("openai:gpt-5.6", responses(), responses())
    assert requests[0].body["store"] is False and turn.usage.dollars > 0


async def test_openai_at_a_server_without_responses_uses_chat():
    reply = call("list_files")
    _, requests = await two_turns("openai:gpt-4o", failure(404), reply, reply, output_limit=99)
    assert [each.path.rpartition("/")[2] for each in requests] == [
        "responses",
        *["completions"] * 2,
    ]
    assert requests[2].body["max_completion_tokens"] == 99


@pytest.mark.parametrize("name", ["ollama:x", "deepseek:deepseek-chat", "lmstudio:x", "x"])
async def test_other_servers_get_max_tokens_and_are_asked_for_usage(name):
    _, requests = await two_turns(name, call("list_files"), "Done.", output_limit=99)
    body = requests[1].body
    assert (body["max_tokens"], body["stream_options"]["include_usage"]) == (99, True)
    assert [each["role"] for each in body["messages"]] == ["system", "user", "assistant", "tool"]


@pytest.mark.filterwarnings("ignore:.*rejected a replayed thinking block")
async def test_anthropic_is_asked_to_cache_and_drops_thinking_bound_to_a_compacted_prefix():
    message = "messages.1.content.0: The block is bound to a different conversation"
    stale = failure(400, message, type="invalid_request_error")
    _, requests = await two_turns("anthropic:claude-opus-5-5", anthropic(), stale, anthropic())
    assert "cache_control" in json.dumps(requests[0].body)
    assert requests[2].body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block"


OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


@pytest.mark.parametrize(
    ("name", "broken", "whole"),
    [
        ("anthropic:x", anthropic(upto=-2), anthropic()),
        ("anthropic:x", stream(anthropic(upto=3).lines + events(OVERLOADED).lines), anthropic()),
        ("anthropic:x", Reply(status=529, body=OVERLOADED), anthropic()),
        ("openai:x", responses(upto=-1), responses()),
        ("gemini:x", gemini(finish=None), gemini()),
        ("gemini:x", failure(503, "overloaded", code=503), gemini()),
    ],
)
async def test_a_broken_stream_is_asked_for_again(name, broken, whole):
    turn, _ = await two_turns(name, broken, whole, whole)
    assert (turn.retries, turn.problem) == (1, None)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("anthropic:x", anthropic("max_tokens")),
        ("openai:x", responses(status="incomplete")),
        ("gemini:x", gemini("MAX_TOKENS")),
    ],
)
async def test_a_call_at_the_length_limit_does_not_run(name, reply):
    turn, _ = await two_turns(name, reply, reply)
    assert "cut off" in turn.problem


@pytest.mark.parametrize(
    ("name", "reply", "outcome"),
    [
        ("anthropic:x", failure(400, "prompt is too long: 9000 tokens > 8000 maximum"), "overflow"),
        ("anthropic:x", anthropic("model_context_window_exceeded"), "overflow"),
        ("anthropic:x", failure(400, "Your credit balance is too low"), "provider_quota"),
        (
            "anthropic:x",
            failure(429, "no", details={"error_code": "enforced_spend_limit_reached"}),
            "provider_quota",
        ),
        ("anthropic:x", failure(401, "invalid x-api-key"), "provider_auth"),
        ("gemini:x", failure(400, "API key not valid.", code=400), "provider_auth"),
    ],
)
async def test_a_providers_own_errors_are_understood(name, reply, outcome):
    with ModelServer([reply], name) as server:
        async with asking(server) as ask:
            try:
                found = "overflow" if (await ask()).overflow else "reply"
            except CoveyError as error:
                found = error.code
    assert (found, len(server.requests)) == (outcome, 1)


@pytest.mark.parametrize(
    ("name", "reply"),
    [("anthropic:x", anthropic()), ("openai:x", responses()), ("gemini:x", gemini()), ("x", "Ok.")],
)
async def test_an_image_is_sent_and_no_key_of_this_process_is(name, reply, monkeypatch):
    for provider in ("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "not-yours")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "not-yours")
    with ModelServer([reply], name) as server:
        async with asking(server) as ask:
            await ask(prompt(media=[Media("shot.png", "image/png", b"pixels")]))
    assert "cGl4ZWxz" in json.dumps(server.requests[0].body)
    assert "not-yours" not in str(server.requests[0].headers)
