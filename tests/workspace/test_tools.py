import ast
import graphlib
import inspect
import random
from pathlib import Path

import pytest

from covey_agents.index.breakage import new_syntax_error
from covey_agents.search import grep
from tests.support.model_server import ModelServer, call
from tests.support.stack import write_files
from tests.support.trees import edit, in_order, refused, write

FILES = {
    ".gitignore": "build/\n",
    "app.py": "def f():\n    return 1\n",
    "src/a.py": "one\ntwo\nthree\n",
    "src/deep/b.ts": "let two = 2;\r\n",
    "logo.png": b"\x89PNG\0two",
    "notes.txt": "\ufeffcafé\n".encode("utf-16-le"),
}


@pytest.fixture
async def covey(client, make_repo):
    root = make_repo(FILES)
    write_files(root, {"build/out": ""})
    async with client(root) as connected:
        yield connected


async def test_reading(covey):
    async def read(path, **options):
        return await covey.call("read_file", path=path, **options)

    assert await read("./src//a.py") == await read(f"{covey.root}/src/a.py") == "one\ntwo\nthree\n"
    assert await read("src/a.py", start_line=2, end_line=2) == "two\n"
    assert await read("src/a.py", start_line=3, end_line=99) == "three\n"
    assert await read("notes.txt") == "café\n"
    for code, message, path, options in (
        ("invalid_arguments", "only 3 lines", "src/a.py", {"start_line": 4}),
        ("invalid_arguments", "use list_files", "src", {}),
        ("invalid_arguments", "NUL", "a\0b", {}),
        ("invalid_input", "binary", "logo.png", {}),
        ("not_found", "did you mean src/a.py", "src/A.py", {}),
        ("not_found", "did you mean src/deep/b.ts", "b.ts", {}),
        ("not_found", "app.py is a file", "app.py/x", {}),
        ("forbidden_path", "only run_shell", "build/out", {}),
    ):
        with refused(code, message):
            await read(path, **options)


async def test_every_tool_is_confined(covey):
    beside = f"{covey.root}-other/x"
    for path in ("../x", "src/../../x", beside, "~/x", ".git/config", "src/.GIT/x", ".git."):
        for name, args in (
            *((name, {"path": path}) for name in ("read_file", "list_files")),
            *((name, {"path": path}) for name in ("create_directory", "delete_path")),
            write(path, "x"),
            edit(path, "a", "b"),
            ("grep", {"pattern": "x", "path": path}),
            ("move_path", {"source": path, "destination": "x"}),
            ("move_path", {"source": "app.py", "destination": path}),
        ):
            with refused("forbidden_path"):
                await covey.call(name, **args)


async def test_moving_a_folder_names_the_ignored_files_that_stay(covey):
    write_files(covey.root, {"src/build/out": ""})
    await covey.refresh()
    assert "stays where it is: src/build/" in await covey.call(
        "move_path", source="src", destination="lib"
    )


async def test_a_nested_repository_is_neither_moved_nor_deleted(covey, make_repo):
    make_repo({"b": ""}).rename(covey.root / "src/nested")
    await covey.refresh()
    with refused("forbidden_path", "src/nested is a git repository"):
        await covey.call("move_path", source="src", destination="lib")
    with refused("forbidden_path", "src/nested is a git repository"):
        await covey.call("delete_path", path="src/nested")


async def test_listing(covey):
    assert await covey.call("list_files", path="src") == "src/a.py\nsrc/deep/b.ts"
    assert await covey.call("list_files", glob="*.py") == "app.py\nsrc/a.py"
    assert await covey.call("list_files", glob="*.{ts,png}") == "logo.png\nsrc/deep/b.ts"
    write_files(covey.root, {f"many/{n}": "" for n in range(400)})
    await covey.refresh()
    listed = await covey.call("list_files")
    assert "many/ (400 files)" in listed
    assert listed.endswith("[cut: 406 files in all; narrow with path or glob]")


async def test_grep(covey):
    async def found(pattern, **options):
        return (await covey.call("grep", pattern=pattern, **options)).split("\n")

    both = ["src/a.py:2:two", "src/deep/b.ts:1:let two = 2;"]
    assert await found(r"\btwo\b") == await found("(?i)TWO", glob="*.{py,ts}") == both
    assert await found("two", path="src/deep") == await found(r"\d;$") == both[1:]
    assert await found("two", path="src", glob="*.py") == both[:1]
    assert await found("two", path="src", glob="src/*.py") == both[:1]
    assert await found(r"\Qf(") == ["app.py:1:def f():"]
    assert await found("--help") == ["[no match]"]
    with refused("invalid_arguments", "parenthesis"):
        await found("f(")


async def test_grep_finds_what_read_file_shows(covey):
    async def found(pattern, **options):
        return (await covey.call("grep", pattern=pattern, **options)).split("\n")

    files = {"a.cs": "\ufeffusing Café;\n", "old.txt": "un café\n".encode("latin-1")}
    write_files(covey.root, files)
    await covey.refresh()
    assert await found("^using") == await found(r"C\w{3};") == ["a.cs:1:using Café;"]
    assert await found("caf.$") == ["notes.txt:1:café", "old.txt:1:un caf\ufffd"]
    assert await found("café") == [
        "notes.txt:1:café",
        "[only ASCII can be found in files that are not UTF-8: old.txt]",
    ]
    assert await found("café", glob="n*") == ["notes.txt:1:café"]
    assert await found("two", glob="*.py,*.ts") == ["[no file matches the glob]"]
    with refused("invalid_input", "binary"):
        await found("two", path="logo.png")

    (covey.root / "old.txt").unlink()
    write_files(covey.root, {"notes.txt": "thé".encode("utf-16"), "old.txt/in": "café"})
    await covey.refresh()
    assert await found("(th|caf)é") == ["notes.txt:1:thé", "old.txt/in:1:café"]


async def test_an_edit_that_quotes_an_unreadable_byte_is_told_not_to(covey):
    write_files(covey.root, {"old.txt": "café = 1\n".encode("latin-1")})
    await covey.refresh()
    with refused("not_found", "quote no \ufffd"):
        await covey.call("edit_file", path="old.txt", old="caf\ufffd = 1", new="caf\ufffd = 2")


async def test_a_catastrophic_pattern_ends(bench, make_repo, monkeypatch):
    view = bench.snapshot(make_repo({"a": ("a" * 22 + "!\n") * 20_000}))
    monkeypatch.setattr(grep, "SECONDS", 0.3)
    with refused("timeout", "simplify"):
        await grep.search_tree(view, view.tree, r"^(a+)+\1$", "", "")


@pytest.mark.parametrize(
    ("call", "warns"),
    [
        (edit("app.py", "f()", "f("), True),
        (edit("app.py", "    return", "return"), True),
        (edit("src/deep/b.ts", "2;", "(2;"), True),
        (write("data.json", "{"), True),
        (edit("app.py", "1", "2"), False),
    ],
)
async def test_broken_syntax_is_reported(covey, call, warns):
    assert ("syntax error" in await covey.call(call[0], **call[1])) == warns


def test_checking_only_the_nearest_definitions_misses_no_breakage():
    source, dice = Path(inspect.getfile(graphlib)).read_bytes(), random.Random(3)
    source += b"try:\n    def f(): pass\nexcept E:\n    def g(): pass\n"
    for n in range(source.count(b"\n")):
        lines = source.split(b"\n")
        for change in (b"", lines[n][4:], b"  " + lines[n], lines[n] + dice.choice([b"(", b'"""'])):
            after = b"\n".join([*lines[:n], change, *lines[n + 1 :]])
            try:
                compile(after, "a.py", "exec", ast.PyCF_ONLY_AST)
                broken = False
            except SyntaxError:
                broken = True
            assert bool(new_syntax_error("a.py", source, after)) == broken, (n, change)


async def test_moving_deleting_and_creating(covey):
    plan = in_order(
        ("move_path", {"source": "src", "destination": "lib/src"}),
        ("move_path", {"source": "app.py", "destination": "lib/"}),
        ("delete_path", {"path": "lib/src/deep"}),
        ("create_directory", {"path": "empty/inner"}),
    )
    goal = await covey.submit(plan=plan)
    assert (await goal.result()).status == "succeeded"
    await goal.apply()
    made = {str(p.relative_to(covey.root)) for p in covey.root.glob("[els]*/**/*")}
    assert made == {"empty/inner", "lib/app.py", "lib/src", "lib/src/a.py"}
    assert not (covey.root / "src").exists()
    assert (await goal.status()).applied
    await goal.undo()
    assert not (await goal.status()).applied


async def test_a_replaced_file_keeps_its_encoding_or_is_refused(covey):
    write_files(covey.root, {"old.txt": "café\n".encode("latin-1")})
    goal = await covey.submit(plan=in_order(write("notes.txt", "thé\n")))
    await goal.result()
    await goal.apply()
    assert (covey.root / "notes.txt").read_bytes() == "\ufeffthé\n".encode("utf-16-le")
    for content in ("thé\n", await covey.call("read_file", path="old.txt")):
        with refused("invalid_input", "not UTF-8"):
            await covey.call("write_file", path="old.txt", content=content)


@pytest.mark.parametrize("text", ["line\n" * 5000, "x" * 5000], ids=["long", "wide"])
async def test_a_read_that_was_cut_cannot_be_written_back(covey, text):
    write_files(covey.root, {"big": text})
    plan = in_order(("read_file", {"path": "big"}), write("big", "${s0}"))
    outcome = await (await covey.submit(plan=plan)).result()
    assert "cut short" in outcome.steps[1].error.message
    assert outcome.patch == ""


async def test_writes_that_would_lose_something_are_refused(covey):
    for code, name, args in (
        ("already_exists", "move_path", {"source": "app.py", "destination": "src/a.py"}),
        ("invalid_arguments", "move_path", {"source": "src", "destination": "src/deep/x"}),
        ("already_exists", "create_directory", {"path": "app.py"}),
        ("invalid_arguments", *write("src", "x")),
        ("forbidden_path", "delete_path", {"path": "."}),
        ("ambiguous", *edit("src/a.py", "e", "x")),
        ("not_found", *edit("src/a.py", "four", "x")),
    ):
        with refused(code):
            await covey.call(name, **args)


async def test_a_model_reads_numbered_lines(covey, stack):
    with ModelServer([call("read_file", path="src/a.py", start_line=2), "Done."]) as model:
        assert stack("ask", "What is in src/a.py?", cwd=covey.root, env=model.env).code == 0
    assert "2\ttwo\n3\tthree" in model.requests[-1].last


async def test_a_model_that_rewrites_a_file_keeps_its_mark_and_line_ends(stack, make_repo):
    root = make_repo({"a.cs": b"\xef\xbb\xbfclass A {}\r\n"})
    with ModelServer([call("write_file", path="a.cs", content="class B {}\n"), "Done."]) as model:
        ran = stack("run", "Fix the class", "--yes", "--check", "true", cwd=root, env=model.env)
    assert (root / "a.cs").read_bytes() == b"\xef\xbb\xbfclass B {}\r\n", ran
