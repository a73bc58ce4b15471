"""The matcher behind `edit_file`. The rows of edits.jsonl are model-written."""

import json
from base64 import b64decode
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey_agents.workspace.edit import edit
from covey_protocol.errors import CoveyError
from tests.support.trees import refused

ROWS = [json.loads(row) for row in Path(__file__).with_name("edits.jsonl").read_text().splitlines()]
BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['id']}-{row['kind']}")
def test_case(row):
    data = b64decode(row["file_b64"])
    if "expect_error" in row:
        with refused(row["expect_error"]):
            edit(data, row["old"], row["new"])
    else:
        assert edit(data, row["old"], row["new"]).data == b64decode(row["expect_b64"])


MORE = [
    # Line endings
    (b"a\r\nb\r\n", "\nb", "\nc\nd", b"a\r\nc\r\nd\r\n"),
    (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
    (b"a\r\nb\r\n", "a\r", "c\r", b"c\r\nb\r\n"),
    (b"a\nb\n", "a", "a\r\nx", b"a\nx\nb\n"),
    (b"a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", b"A\r\nB\nC\r\n"),
    (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "b\nc\n", b"b\nc\r\nd\n"),
    (b"a\r\nb\nc\r\n", "b", "b\nx", b"a\r\nb\nx\nc\r\n"),
    (b"a\nb\r\nc\n", "b\n", "b\nx\n", b"a\nb\r\nx\r\nc\n"),
    (b"a\nb\r\nc\nd\r\n", "a\nb\nc", "a\nb\nC", b"a\nb\r\nC\nd\r\n"),
    (b"if x:\r\n    a  \r\n    b\r\n", "a\nb\n", "c\nd\n", b"if x:\r\n    c\r\n    d\r\n"),
    (b"a\rb\rc\r", "a\nb", "x\ny\nz", b"x\ry\rz\rc\r"),
    # Marks and encodings
    (BOM + b"a = 1\n", "a = 1", "a = 2", BOM + b"a = 2\n"),
    (BOM + b"a = 1\n", "\ufeffa = 1", "a = 2", BOM + b"a = 2\n"),
    (BOM + b"a = 1\n", "\ufeffa = 1", "\ufeffa = 2", BOM + b"a = 2\n"),
    (BOM + b"a = 1\n", "a = 1", "\ufeffa = 2", BOM + b"a = 2\n"),
    (BOM + b"a \nb\n", "a\nb", "c", BOM + b"c\n"),
    (BOM, "", "x", BOM + b"x"),
    ("\ufeffa\n".encode("utf-16-be"), "a", "é", "\ufeffé\n".encode("utf-16-be")),
    (b"# gr\xf6\xdfe\nx\n", "x", "é", "invalid_input"),
    (b"# gr\xf6\xdfe \x81\n", "größe", "white", "invalid_input"),
    (b"# gr\xf6\xdfe\nx\n", "# gr\ufffd\ufffde\nx", "# gr\ufffd\ufffde\ny", b"# gr\xf6\xdfe\ny\n"),
    ('s = "表" + a\n'.encode("shift_jis"), '" + a', '" + b', 's = "表" + b\n'.encode("shift_jis")),
    ('s = "表"\n'.encode("shift_jis"), '\\"', '"', "invalid_input"),
    ("# 表\nx\n".encode("shift_jis"), "x", "é", "invalid_input"),
    ("# 体は\nx\n".encode("euc_jp"), "x", "体", "invalid_input"),
    ("# é\nx\n".encode() + b"# \xe2\x82\n", "x", "ž", "# é\nž\n".encode() + b"# \xe2\x82\n"),
    ("a = 1\n".encode("utf-16-le"), "1", "10", "invalid_input"),
    (b"a\0b\n", "a", "c", b"c\0b\n"),
    (b"\xff\xfe\x80\xdca\0", "a", "b", "invalid_input"),
    (b"# gr\xf6\xdfe\nx\n", "x", "ž日", "invalid_input"),
    (b"# \xf0\xe0\xe7\xec\nx\n", "x", "é", "invalid_input"),
    (b"# \xe2\x82\nx\n", "# \ufffd\nx", "# \ufffd\ny", b"# \xe2\x82\ny\n"),
    (b"x # \xe2\x82\n", "x # \ufffd", "y # \ufffd", "not_found"),
    (b"\xff\xfea", "a", "b", "invalid_input"),
    # The last line
    (b"a\nb", "b\n", "", b"a\n"),
    (b"a\nb", "b\n", "b\nc\n", b"a\nb\nc"),
    (b"a\nb\n", "b\n", "b", b"a\nb"),
    (b"a\nb\n", "b\n\n", "c\n", "not_found"),
    # Indentation
    (b"\tx\n", "  x", "  if a:\n    x", b"\tif a:\n\t\tx\n"),
    (b"\t\tx\n", "        x", "        if a:\n            x", b"\t\tif a:\n\t\t\tx\n"),
    (b"f {\n\ta\n\tb\n}\n", "a\nb", "if {\n    a\n}", b"f {\n\tif {\n\t\ta\n\t}\n}\n"),
    (b"a:\n  b:\n    c\n", "\t\tc", "\t\tc:\n\t\t\td", b"a:\n  b:\n    c:\n      d\n"),
    (b"if a:\n    b\n", "if a:\n  b", "if a:\n  if c:\n    b", b"if a:\n    if c:\n        b\n"),
    (b"if a:\n    b()\n    c()\n", "if a:\n    b()\nc()", "x", "not_found"),
    (b"a\nb\n", "    a\n    b", "    a\nb", "not_found"),
    (b"a\n  \nb\n", "a\n\nb", "c\n\nd", b"c\n  \nd\n"),
    (b"a:\n        b\n", "    b", "    b\n    c", b"a:\n        b\n        c\n"),
    (b"a:\n    b\n", "b", "b\nc", b"a:\n    b\nc\n"),
    # Parts of lines
    ("p(“hi”, “x”)\n".encode(), '"hi"', "None", "p(None, “x”)\n".encode()),
    ("p(“hi”, “hi”)\n".encode(), '"hi"', "None", "ambiguous"),
    ("# wait… ok\n".encode(), "wait... ok", "go", b"# go\n"),
    (b"f(a):  \r\n  g(a) + 1\r\n", "(a):\n  g(a)", "(b):\n  g(b)", b"f(b):\r\n  g(b) + 1\r\n"),
    (b"a \nb = 10\n", "a\nb = 1", "c", "not_found"),
    # A tolerant match splits no word, is unique, and keeps the lines that it only quotes.
    (b"xa = 1 \nb\n", "a = 1\nb", "c", "not_found"),
    (b"a \nb\na\t\nb\n", "a\nb", "c", "ambiguous"),
    (b"Roses  \nred\n", "Roses\nred", "Roses\nblue", b"Roses  \nblue\n"),
    (b"a  \nb \n", "a\nb", "a \nc", b"a \nc\n"),
    (b'x = "a"\n', "x = “a”", "x = 1", b"x = 1\n"),
    (b'x = "a"\n', "x = “a”", "x = “b”", "not_found"),
    (b"Total = 1\n", "total = 1", "x", "not_found"),
    # Pasted line numbers
    (b"a\n\nb\n", "1: a\n2:\n3: b", "1: a\n2:\n3: c", b"a\n\nc\n"),
    (b"a\n  b\n", "1:a\n2:  b", "a\n  c", b"a\n  c\n"),
    (b"a\nb\n", " 9 | a\n10 | b", " 9 | a\nx\n10 | b", b"a\nx\nb\n"),
    (b"a\nb\n", "2→b", "2→c\n3→d", b"a\nc\nd\n"),
    (b"a\nb\n", "1\ta\n2\tb", "x\n1\ta\n2\tb", "not_found"),
    (b"d = {\n  1: 2}\n", "1: d = {\n2:   1: 2}", "d = {\n  7: 3}", b"d = {\n  7: 3}\n"),
    (b"1\tapple\n", "5\tapple", "5\tpear", "not_found"),
    # Separators and overlaps
    ("a\u2028b \nc\n".encode(), "b\nc", "d", "a\u2028d\n".encode()),
    (b"a\x0bb\x1c\nc \nd\n", "c\nd", "e", b"a\x0bb\x1c\ne\n"),
    (b"aaa", "aa", "b", "ambiguous"),
    (b"x\nx\nx\n", "x\nx\n", "y\n", "ambiguous"),
    (b"a\nb\n", "  ", "x", "not_found"),
]


@pytest.mark.parametrize(("data", "old", "new", "expected"), MORE)
def test_more_cases(data, old, new, expected):
    if isinstance(expected, str):
        with refused(expected):
            edit(data, old, new)
    else:
        assert edit(data, old, new).data == expected


def test_replace_all_follows_each_lines_ending():
    edited = edit(b"x\r\ny\nx\n", "x", "a\nb", replace_all=True)
    assert (edited.data, edited.replacements) == (b"a\r\nb\r\ny\na\nb\n", 2)


@pytest.mark.parametrize("old", ["if used > quota:\n    stop()", "if used > quota:"])
def test_a_miss_shows_the_nearest_lines(old):
    data = b"pass\n" * 50 + b"if used >= quota:\n    stop()\n" + b"pass\n" * 50
    with refused("not_found", "51\tif used >= quota:\n52\t    stop"):
        edit(data, old, "x")


def test_an_ambiguous_edit_names_the_lines():
    with refused("ambiguous", r"line 1, 3"):
        edit(b"x\ny\nx\n", "x", "z")


PIECES = [
    b"\n",
    b"\r\n",
    b"\r",
    b" ",
    b"\t",
    b"\x0c",
    b"a",
    b"\xe9",
    b"\xe2\x82",
    "é“".encode(),
    BOM,
]
SURROUNDINGS = st.lists(st.sampled_from(PIECES), max_size=20).map(b"".join)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    before=SURROUNDINGS,
    after=SURROUNDINGS,
    indent=st.sampled_from([b"", b"  ", b"\t"]),
    ending=st.sampled_from([b"\n", b"\r\n", b"  \n"]),
    new=st.text("xy \t\n$\\", max_size=12),
)
def test_bytes_outside_the_match_never_change(before, after, indent, ending, new):
    before, after = before + b".\n", b"\n" + after
    edited = edit(before + indent + b"ONE" + ending + indent + b"TWO" + after, "ONE\nTWO", new).data
    assert edited.startswith(before)
    assert edited.endswith(after)
    assert edited[len(before) : -len(after)].split() == new.encode().split()


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(SURROUNDINGS, st.text("a \t\r\n1:“", max_size=6), st.text("a \t\r\n1:", max_size=6))
def test_any_edit_is_made_or_refused(data, old, new):
    try:
        assert edit(data, old, new).data.count(b"\xe9") == data.count(b"\xe9")
    except CoveyError as error:
        assert error.code in ("not_found", "ambiguous") or "not UTF-8" in error.message
