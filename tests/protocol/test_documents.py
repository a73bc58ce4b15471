"""What people type into YAML and JSON is kept, or else they are told how to type it."""

import pytest

from covey_protocol.documents import read_document, settle
from covey_protocol.errors import CoveyError

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\ufeff\r\na: |\r\n  one\r\n  two\r\n\r\n", "one\ntwo\n"),
        ('\ufeff{"a": "no"}', "no"),
        ("---\na: b\n---\n", "b"),
        ("b: &name text\na: *name", "text"),
        ("a: !!str 010", "010"),
        ("a: '! grep x'", "! grep x"),
    ],
)
def test_what_was_typed_is_kept(text, value):
    assert settle(read_document(text, "a.yaml"))["a"] == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("command: ! grep TODO a.py", "line 1: '!' is read as a tag; if that is text, put it in"),
        ("old: a\nnew: &mut self", "line 2: nothing uses the anchor '&mut'"),
        ("old: *pointer", "'*pointer' names no anchor"),
        ("args: {command: echo ${HOME}}", "at '{HOME}}'; if that is text, put it in quotes"),
        ("steps:\n\t- a", "indent with spaces"),
        ("goal:\xa0x\nsteps: []", "no-break space"),
        ("a: b\n---\nc: d", "expected one document"),
        ("[" * 600 + "]" * 600, "nested over 100 deep"),
        ("a: " + "[" * 100_000, "nest"),
        (BOMB, "more than 2000000 values"),
    ],
    ids=lambda value: value[:20],
)
def test_what_would_be_misread_is_refused(text, cause):
    with pytest.raises(CoveyError) as refusal:
        read_document(text, "a.yaml")
    assert cause in refusal.value.message


def test_a_json_file_gets_a_json_error():
    with pytest.raises(CoveyError, match=r"a\.json: not JSON: .* line 2"):
        read_document('{\n// why\n"a": 1}', "a.json")


def test_quoted_text_is_a_number_only_where_it_cannot_be_text():
    kinds = {"count": {"type": "integer"}, "either": {"type": ["string", "integer"]}, "any": {}}
    document = read_document('{"count": "30", "either": "30", "any": "30"}', "a.json")
    settled = settle(document, {"type": "object", "properties": kinds})
    assert settled == {"count": 30, "either": "30", "any": "30"}
