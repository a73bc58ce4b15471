"""What replies mean. The rows are model-written, after the kinds of fault in public bug reports."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from covey_agents.models.reply import Received, interpret
from tests.support.asking import asking, prompt
from tests.support.model_server import ModelServer, Reply, stream

ROWS = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("*replies.jsonl"))
    for line in path.read_text().splitlines()
]
AGAIN = "Asked again."


@pytest.fixture(scope="module")
def server():
    with ModelServer() as server:
        yield server


def streamed(row):
    return stream(row["sse"]) if "sse" in row else Reply(row["message"], row["finish_reason"])


def in_one_body(row):
    choice = {"index": 0, "message": row["message"], "finish_reason": row["finish_reason"]}
    return Reply(body={"choices": [choice]})


def letter_by_letter(row):
    deltas = [{"content": letter} for letter in row["message"]["content"]]
    choices = [*({"delta": delta} for delta in deltas), {"finish_reason": row["finish_reason"]}]
    return stream(f"data: {json.dumps({'choices': [choice]})}\n" for choice in choices)


def forms(row):
    message = row.get("message", {})
    yield streamed
    if message.get("tool_calls"):
        yield in_one_body
    elif message.get("content") and row["id"].startswith("r"):
        yield letter_by_letter


@pytest.mark.parametrize(
    ("row", "form"),
    [
        pytest.param(row, form, id=f"{row['id']}-{row['kind']}-{form.__name__}")
        for row in ROWS
        for form in forms(row)
    ],
)
async def test_a_reply_means_what_its_row_says(server, row, form):
    server.script = [form(row), AGAIN]
    async with asking(server) as ask:
        turn = await ask()
    if turn.problem or turn.text == AGAIN:
        meaning = {"retry": True}
    elif turn.calls:
        meaning = {"calls": [{"name": c.name, "arguments": c.arguments} for c in turn.calls]}
    else:
        meaning = {"text": turn.text}
    assert meaning == row["expect"], row["why"]
    assert len({call.id for call in turn.calls if call.id}) == len(turn.calls)


AMID_PROSE = yaml.safe_load(Path(__file__).with_name("calls_amid_prose.yaml").read_text("utf-8"))


def what_runs(text):
    read = {"name": "read_file", "arguments": {"path": "a.py"}}
    remove = {"name": "run_shell", "arguments": {"command": "rm -r build"}}
    text = text.replace("$READ", json.dumps(read)).replace("$REMOVE", json.dumps(remove))
    meaning = interpret(Received(text), prompt())
    return [] if meaning.problem else [call.name for call in meaning.calls]


def test_a_call_that_is_quoted_put_off_or_taken_back_does_not_run():
    assert [text for text in AMID_PROSE["nothing_runs"] if what_runs(text)] == []


def test_a_call_that_is_announced_runs():
    assert [text for text in AMID_PROSE["the_read_runs"] if what_runs(text) != ["read_file"]] == []


MARKUP = ["<think>", "</think>", "<tool_call>", "</tool_call>", "```", "`", "\n", '"', "{", "}"]
MARKUP += ["<function=run_shell>", "<parameter=command>", "</parameter>", '{"name": ', "\\", " x"]
markup = st.lists(st.sampled_from(MARKUP), max_size=12).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(markup, st.sampled_from(["{}", "<tool_call>{}</tool_call>", "```json\n{}\n```"]))
def test_any_content_arrives_unchanged_and_no_cut_of_it_runs(content, form):
    arguments = {"path": "a.py", "content": content}
    written = json.dumps({"name": "write_file", "arguments": arguments})
    whole = interpret(Received(form.format(written)), prompt())
    assert (whole.problem, [call.arguments for call in whole.calls]) == (None, [arguments])
    for end in range(len(written)):
        cut = interpret(Received(form.partition("{}")[0] + written[:end]), prompt())
        assert cut.problem or not cut.calls


@pytest.mark.parametrize(
    "piece",
    [
        '{"name": ',
        "x <tool_call> ",
        "`",
        "```\n",
        "a <think> ",
        '{"id": 1} ',
        "[ ",
        " ",
        "x <function=a><parameter=b>",
    ],
)
def test_a_flood_of_markup_is_read_without_a_call(piece):
    assert interpret(Received(piece * 10_000), prompt()).calls == []
