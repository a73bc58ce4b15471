import pytest

from covey_protocol.policy import Policy, Request, Rule, judge

READ = Request("read_file", {"path": "a.py"}, "read", False, root="/repo")
OUTSIDE = Request("deploy", {}, "write", False)
FETCH = Request("fetch_url", {}, "network", False)
STEP = Request("reason", {}, "write", True, delegates=True)


def edit(path):
    return Request("edit_file", {"path": path}, "write", True, root="/repo")


def shell(command, online=False):
    return Request("run_shell", {"command": command}, "execute", True, online=online)


def action(request, *rules, **policy):
    return judge(Policy(rules=list(rules), **{"patience": 60} | policy), request).action


@pytest.mark.parametrize(
    ("call", "auto", "interactive", "read_only"),
    [
        (READ, "allow", "allow", "allow"),
        (STEP, "allow", "allow", "allow"),
        (edit("a.py"), "allow", "ask", "deny"),
        (shell("make"), "allow", "ask", "deny"),
        (shell("make", online=True), "ask", "ask", "deny"),
        (OUTSIDE, "ask", "ask", "deny"),
        (FETCH, "ask", "ask", "ask"),
    ],
)
def test_defaults(call, auto, interactive, read_only):
    assert action(call) == auto
    assert action(call, mode="interactive") == interactive
    assert action(call, Rule("allow", effect="write"), read_only=True) == read_only
    assert action(call, patience=0) == auto.replace("ask", "deny")


@pytest.mark.parametrize(
    "path", ["db/x.sql", "./db/x.sql", "a/../db/x.sql", "/repo/db/x.sql", "DB/x.sql"]
)
def test_a_path_rule_holds_however_the_path_is_spelt(path):
    assert action(edit(path), Rule("deny", path="db/*")) == "deny"
    assert action(edit("dbx/x.sql"), Rule("deny", path="db/*")) == "allow"


@pytest.mark.parametrize("pattern", ["app/db", "app/db/", "./app/db/*", "/app/db/", "app/db/**"])
def test_a_rule_for_a_folder_guards_its_content_and_the_folders_above(pattern):
    def delete(path):
        return Request("delete_path", {"path": path}, "write", True, root="/repo")

    for call in (edit("app/db/x.sql"), delete("app/db"), delete("app")):
        assert action(call, Rule("deny", path=pattern)) == "deny"
    assert action(edit("app/dbx"), Rule("deny", path=pattern)) == "allow"
    assert action(delete("app"), Rule("allow", path=pattern), mode="interactive") == "ask"


PATHS = ("db/a.sql", "db/v1/b.sql", "app/db/c.sql", "app/d.py")


@pytest.mark.parametrize(
    ("pattern", "covered"),
    [
        ("db", "abc"),
        ("db/", "abc"),
        ("**/db/**", "abc"),
        ("*.SQL", "abc"),
        ("/db/", "ab"),
        ("./db", "ab"),
        ("db/*", "ab"),
        ("db/**/*.sql", "ab"),
        ("db/*.sql", "a"),
        ("d.py", "d"),
        ("/d.py", ""),
        (".", "abcd"),
    ],
)
def test_a_path_means_what_it_does_in_gitignore(pattern, covered):
    denied = [p for p in PATHS if action(edit(p), Rule("deny", path=pattern)) == "deny"]
    assert "".join(path.rpartition("/")[2][0] for path in denied) == covered


@pytest.mark.parametrize("pattern", ["", " ", "!db", "# db", "db\\"])
def test_a_path_that_can_match_nothing_is_refused(pattern):
    with pytest.raises(ValueError, match=r"pattern|match nothing"):
        Rule("deny", path=pattern)


@pytest.mark.parametrize("command", ["git push", "make && git  push -f", "echo $(git push)"])
def test_a_rule_that_restricts_catches_any_part_of_a_command(command):
    assert action(shell(command), Rule("deny", command="git push*")) == "deny"


def test_a_rule_that_permits_must_cover_the_whole_command():
    tests = Rule("allow", command="pytest*")
    assert action(shell("pytest -q"), tests, mode="interactive") == "allow"
    assert action(shell("pytest -q; rm -r src"), tests, mode="interactive") == "ask"


def test_allowing_a_command_does_not_allow_the_network():
    install = shell("npm install", online=True)
    assert action(install, Rule("allow", command="npm *")) == "ask"
    assert action(install, Rule("allow", effect="network", command="npm *")) == "allow"


def test_the_strictest_rule_wins_in_any_order():
    rules = [
        Rule("allow", capability="dep*"),
        Rule("ask", effect="write"),
        Rule("deny", capability="deploy"),
    ]
    assert action(OUTSIDE, *rules) == action(OUTSIDE, *reversed(rules)) == "deny"
    assert action(OUTSIDE, *rules[:2]) == "ask"
