"""The graph through the CLI, on real agents."""

FILES = {
    "lib.py": "def greet():\n    return 'hi'  # greet everyone\n",
    "app.py": "from lib import greet\n\n\ndef main():\n    greet()\n",
    "tests/test_app.py": "import app\n\n\ndef test_main():\n    app.main()\n",
}


def test_graph_command(covey, make_repo):
    repo = make_repo(FILES)
    assert "app.py:5 main" in covey("graph", "callers", "greet", cwd=repo).stdout
    assert "n1 -->|calls| n0" in covey("graph", "callers", "greet", "--mermaid", cwd=repo).stdout
    (repo / "lib.py").write_text("\n" + FILES["lib.py"])
    (found,) = covey("graph", "def", "greet", "--json", cwd=repo).json["results"]
    assert (found["path"], found["start_line"], found["end_line"]) == ("lib.py", 2, 3)
    missing = covey("graph", "refs", "greeet", cwd=repo)
    assert (missing.code, missing.stdout) == (1, "")
    assert "did you mean greet?" in missing.stderr


async def test_affected_tests(client, make_repo):
    async with client(make_repo(FILES)) as covey:
        assert await covey.call("affected_tests", paths=["lib.py", "gone.py"]) == [
            "tests/test_app.py"
        ]


def test_a_rename_is_a_patch_until_it_is_applied(covey, make_repo):
    repo = make_repo(FILES)
    outcome = covey("run", "rename greet to welcome", "--json", cwd=repo).json
    assert outcome["status"] == "succeeded"
    assert "+from lib import welcome" in outcome["patch"]
    assert "3 places in 2 files" in outcome["answer"] and "lib.py:2" in outcome["answer"]
    assert (repo / "app.py").read_text() == FILES["app.py"]


async def test_a_path_rule_hides_a_file_from_the_graph(client, make_repo):
    rule = '[[policy.rules]]\naction = "deny"\npath = "private/*"\n'
    private = {"private/a.py": "import app\napp.main()\n", "private/a.txt": "greet"}
    async with client(make_repo(FILES | private | {"covey.toml": rule})) as covey:
        found = await covey.call("code_graph", query="callers", symbol="main")
        assert [each["path"] for each in found["results"]] == ["tests/test_app.py"]
        step = {"id": "a", "capability": "rename_symbol", "args": {"old": "greet", "new": "hail"}}
        outcome = await (await covey.submit(plan={"steps": [step]})).result()
    assert "lib.py:2" in outcome.answer and "private" not in outcome.answer


def test_a_refused_rename_can_be_made_anyway(covey, make_repo):
    repo = make_repo({"a.py": "def do_it(): ...\ndef run(x): globals()['do_' + x]()\n"})
    refused = covey("run", "rename do_it to act", cwd=repo)
    assert refused.code == 1 and "`do_...` (a.py:2)" in refused.stdout + refused.stderr
    outcome = covey("run", "rename do_it to act anyway", "--json", cwd=repo).json
    assert "+def act()" in outcome["patch"] and "a.py:2" in outcome["answer"]
