import json

import pytest

from covey_protocol import keys
from tests.support.model_server import ModelServer, call, calls
from tests.support.stack import write_files


@pytest.fixture(scope="module")
def goal(stack, tmp_path_factory):
    repo = tmp_path_factory.mktemp("seen")
    write_files(repo, {"a.py": "x = 1\n"})
    reads = [("read_file", {"path": path}) for path in ("a.py", "gone.py")]
    script = [
        calls(*reads, text="Looking \x1b[31mfirst\u2028\x9b."),
        call("edit_file", path="a.py", old="1", new="2"),
        "It is 2 now.",
    ]
    with ModelServer(script) as model:
        return stack("run", "Set x to 2", "--check", "true", "--json", cwd=repo, env=model.env).json


def test_show_adds_a_summary_to_the_outcome(covey, goal):
    shown = covey("show", goal["id"], "--json").json
    summary = shown.pop("summary")
    assert shown == goal
    counts = {name: (each["calls"], each["errors"]) for name, each in summary["tools"].items()}
    assert counts == {"read_file": (2, 1), "edit_file": (1, 0), "run_shell": (1, 0)}
    assert (summary["files_read"], summary["files_written"]) == (["a.py"], ["a.py"])
    assert list(summary["models"].values()) == [goal["usage"]] and goal["usage"]["turns"] == 3
    assert [thought["step"] for thought in summary["thoughts"]] == ["work"]


def test_show_prints_it_for_people(covey, goal):
    text = covey("show", goal["id"][:6]).stdout
    for expected in ("verified", "3 turns", "thought: Looking", "gone.py -> not_found", "2 now"):
        assert expected in text
    assert "\x1b" not in text


def test_an_export_replays_as_the_goal_does(covey, goal, tmp_path):
    exported = covey("export", goal["id"]).stdout
    kinds = [json.loads(line)["fact"]["type"] for line in exported.splitlines()]
    assert (kinds[0], kinds[-1]) == ("goal", "end") and "\x9b" not in exported
    write_files(tmp_path, {"log.jsonl": "\ufeff" + exported.replace("\n", "\r\n\r\n")})
    replayed = covey("replay", goal["id"]).stdout
    assert replayed == covey("replay", tmp_path / "log.jsonl").stdout
    assert replayed.index("read_file a.py") < replayed.index("x = 1") < replayed.index("2 now")
    assert {e["step"] for e in covey("replay", goal["id"], "--step", "check", "--json").json} == {
        keys.CHECK
    }


def test_a_file_that_is_no_log_is_refused(covey, tmp_path):
    write_files(tmp_path, {"log.jsonl": '{"a": 1}\n'})
    refused = covey("replay", tmp_path / "log.jsonl")
    assert refused.code == 2 and "line 1" in refused.stderr
