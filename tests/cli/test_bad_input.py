"""Bad input gets one line that names the cause, and the right exit code."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.stack import COVEY

CYCLE = """steps:
  - {id: a, capability: read_file, args: {path: a.py}, needs: [b]}
  - {id: b, capability: read_file, args: {path: a.py}, needs: [a]}
"""


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    root = tmp_path_factory.mktemp("plain")
    (root / "a.py").write_text("x = 1\n")
    return root


def one_step(capability, args):
    return f"steps: [{{id: a, capability: {capability}, args: {args}}}]"


def refusal(done, code):
    assert (done.code, done.json["status"]) == (code, "failed")
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("args", "stdin", "cause"),
    [
        (["ask", "why?", "--repo", "/no/such/place"], "", "no such folder: /no/such/place"),
        (["ask", "  "], "", "the goal is empty"),
        (["run"], "", "the goal is empty"),
        (["run", "-"], "x" * 300_000, "the limit is 200000"),
        (["run", "x", "--max-turns", "0"], "", "the budget"),
        (["run", "x", "--max-time", "inf"], "", "the budget"),
        (["ask", "why?", "--repo", "~nobody-at-all/x"], "", "no such folder"),
        (["run", "x", "--attach", "nothing.png"], "", "nothing.png: no such file"),
        (["run", "--plan", "nothing.yaml"], "", "nothing.yaml: No such file"),
        (["run", "--plan", "-", "--no-plan"], "", "exclude each other"),
        (["run", "--plan", "-", "--attempts", "2"], one_step("list_files", "{}"), "runs once"),
        (["run", "--plan", "-"], CYCLE, "cycle: a -> b -> a"),
        (["run", "--plan", "-"], one_step("raed_file", "{}"), "did you mean 'read_file'"),
        (["run", "--plan", "-"], one_step("read_file", "{}"), "needs the argument 'path'"),
        (["run", "--plan", "-"], one_step("read_file", "{path: [a]}"), "path must be string"),
        (
            ["run", "--plan", "-"],
            one_step("run_shell", "{command: ls, timeout: 5m}"),
            "timeout must be number",
        ),
        (["call", "read_file", "--args", "[1]"], "", "must be a JSON object"),
        (["call", "read_file", "--args", '{"paht": "a.py"}'], "", "did you mean 'path'"),
        (["show", "g.*.>"], "", "no goal has the id"),
        (["cancel", "0123456789ab"], "", "no goal has the id"),
        (["aks"], "", "did you mean 'ask'"),
        (["where is it"], "", "for a question, use `covey ask"),
        (["\udcff"], "", "no command"),
        (["ask", "--nonsense"], "", "--nonsense"),
        (["memory"], "", "Missing command (see `covey memory --help`)"),
        (["diff", "last"], "", "this repository has no goal yet"),
        (["call", "read_file", "--args", "-"], '\ufeff{"path": 1}\r\n', "path"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_wrong_input(covey, repo, args, stdin, cause):
    assert cause in refusal(covey(*args, "--json", cwd=repo, input=stdin), 2)


def test_a_goal_is_taken_as_it_was_typed_or_piped(covey, make_repo):
    repo, piped = make_repo({"a.py": ""}), "\ufeff\x1b[31mFAILED\x1b[0m a.py\r\n"
    asked = covey("ask", "--verbose is ignored", "-", "--json", cwd=repo, input=piped).json
    assert asked["goal"] == "--verbose is ignored\n\nFAILED a.py"
    assert covey("--json", "--repo", repo, "show", "last").json["id"] == asked["id"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["export", "show"])
def test_output_that_cannot_be_written_is_a_failure(covey, make_repo, command):
    goal = covey("ask", "x", "--json", cwd=make_repo({})).json["id"]
    env = os.environ | covey.env | {"PYTHONUNBUFFERED": ""}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*COVEY, command, goal], env=env, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (1, "covey: No space left on device\n")


def test_a_bus_that_is_down(covey, repo):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        env = {"COVEY_NATS_URL": f"nats://user:hunter2@{place}"}
        line = refusal(covey("ask", "why?", "--json", cwd=repo, env=env), 1)
    assert f"cannot connect to the bus at nats://{place}" in line and "hunter2" not in line


def test_a_change_without_a_model_says_how_to_get_one(covey, repo):
    done = covey("run", "make it faster", "--json", cwd=repo, env={"OPENAI_API_KEY": "sk-unused"})
    assert "COVEY_MODEL" in refusal(done, 1) and done.json["error"]["code"] == "no_model"


def test_text_from_a_repository_cannot_drive_the_terminal(covey, make_repo):
    repo = make_repo({"a.txt": "\x1b]0;owned\x07 \x9b2J \u202e"})
    args = ["call", "read_file", "--args", '{"path": "a.txt"}']
    assert covey(*args, cwd=repo).stdout == "\\x1b]0;owned\\x07 \\x9b2J \\u202e\n"
    assert covey(*args, "--json", cwd=repo).stdout.isascii()


def test_a_locale_that_is_not_utf8_changes_nothing(covey, make_repo):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    root = make_repo({"日本.txt": "größe"})
    arguments = ("read_file", "--args", '{"path": "日本.txt"}', "--json")
    assert covey("call", *arguments, cwd=root, env=ascii_only).json == "größe"


def test_closed_standard_streams_are_no_error(covey, repo):
    command = ["sh", "-c", '"$@" <&- 2>&-', "sh", *COVEY, "ask", "x", "--json"]
    done = subprocess.run(command, cwd=repo, env=os.environ | covey.env, capture_output=True)
    assert (done.returncode, done.stdout[:1]) == (0, b"{")
