"""The API as a CI job or a bot uses it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import fastjsonschema
import pytest

from tests.support.model_server import Hold, call, calls
from tests.support.plans import step
from tests.support.stack import git, wait_for
from tests.web.support import refusal

DOCS = Path(__file__).parents[2] / "docs" / "dashboard.md"
LINES = "".join(f"line {number}\n" for number in range(30))
READ = step("read", "read_file", path="billing.py")


def test_a_goal_reads_the_same_as_in_the_cli(web, covey):
    done = web.run(step("note", "write_file", path="same.txt", content="hello\n"))
    shown = covey("show", done["id"], "--json").json
    assert done["status"] == "succeeded"
    assert done == {key: shown[key] for key in done}
    assert web.get(f"/api/goals/{done['id'][:8]}/patch").text == done["patch"]


def test_a_plan_file_as_people_save_it(web):
    plan = "\ufeff\r\n- {id: a, capability: write_file, args: {path: no, content: no}}\r\n"
    assert "+no" in web.run(plan=plan)["patch"]
    body = b'\xef\xbb\xbf{"plan": "- {id: a, capability: list_files}"}\r\n'
    assert web.post("/api/goals", content=body).status_code == 202


@pytest.mark.parametrize(
    ("body", "status", "code", "cause"),
    [
        (b"", 400, "invalid_input", "the goal is empty"),
        (b"{nope", 400, "invalid_input", "not JSON"),
        (b"\xff\xfe", 400, "invalid_input", "not JSON"),
        (b"[" * 100_000, 400, "invalid_input", "not JSON"),
        (b"[]", 400, "invalid_input", "expected 'object'"),
        (b'{"gaol": "x"}', 400, "invalid_input", "did you mean 'goal'"),
        (b'{"goal": "x", "attempts": 99}', 400, "invalid_input", "attempts"),
        (b'{"goal": "x", "budget": {"dolars": 1}}', 400, "invalid_input", "'dollars'"),
        (b'{"goal": "x", "follows": "nothing"}', 404, "unknown_goal", "no goal"),
        (b'{"plan": "- {id: a, capability: grep, needs: [a]}"}', 400, "invalid_plan", "cycle"),
        (b'{"plan": "- {id: a, capability: gerp}"}', 400, "unknown_capability", "gerp"),
        (b'{"goal": "%s"}' % (b"x" * 200_001), 413, "too_large", "limit"),
        (b" " * (17 << 20), 413, "too_large", "16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_submission_names_its_cause(web, body, status, code, cause):
    reply = web.post("/api/goals", content=body)
    assert refusal(reply) == (status, code)
    assert cause in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("/api/goals/nothing", 404, "unknown_goal"),
        ("/api/goals/a.%3E/events", 404, "unknown_goal"),
        ("/api/goals?limit=0", 400, "invalid_input"),
        ("/api/goals?status=odd", 400, "invalid_input"),
        ("/api/goals?after=nothing", 400, "invalid_input"),
        ("/api/search", 400, "invalid_input"),
        ("/api/search?query=x&source=odd", 400, "invalid_arguments"),
        ("/api/nothing", 404, "not_found"),
        ("/api/goals/nothing/apply", 405, "invalid_input"),
    ],
)
def test_a_bad_address_gets_a_code(web, path, status, code):
    assert refusal(web.get(path)) == (status, code)


def test_the_list_is_filtered_paged_and_live(web):
    with web.events("events") as events:
        assert next(events)[0] == "ready"
        ids = [web.run(READ, goal=f"Paging case {number}")["id"] for number in range(3)]
        ended = (row for _, row in events if row["id"] == ids[0] and row["finished"])
        assert next(ended)["steps_done"] == 1
    wait_for(lambda: web.read("goals", text="case PAGING")["counts"] == {"succeeded": 3})
    first = web.read("goals", text="paging", limit=2, repo="shop")
    web.run(READ, goal="Paging, while it is being read")
    second = web.read("goals", text="paging", limit=2, after=first["next"])
    assert [goal["id"] for goal in first["goals"] + second["goals"]] == ids[::-1]
    assert second["next"] is None
    assert web.read("goals", text="paging", status="failed")["goals"] == []


def test_a_model_goal_streams_and_explains_itself(web, script):
    hold = Hold("It sums the lines (billing.py:1-2).")
    script(calls(("read_file", {"path": "billing.py"}), text="Look first."), hold)
    goal = web.submit(goal="What does invoice_total do?", kind="ask")
    hold.wait()
    assert web.read(f"goals/{goal}", wait=0.01)["status"] == "running"
    with web.events(f"goals/{goal}/events") as stream:
        events = [next(stream)]
        hold.release()
        events += stream
    assert [name for name, _ in (events[0], *events[-2:])] == ["goal", "end", "outcome"]
    assert "It sums" in "".join(data["text"] for name, data in events if name == "progress")
    assert not any("scope" in data["message"] for _, data in events[:-1])

    (only,) = events[-1][1]["steps"]
    detail = web.read(f"goals/{goal}/steps/0:{only['id']}")
    assert [thought["text"] for thought in detail["thoughts"]] == ["Look first."]
    read = next(c for c in detail["calls"] if c["span"]["capability"] == "read_file")
    assert "sum(lines)" in read["output"]
    assert read["span"]["agent"].startswith("executor")
    assert web.read(f"goals/{goal}/summary")["files_read"] == ["billing.py"]
    cited = web.read(f"goals/{goal}/citations/0")["lines"]
    assert cited[0][:3] == [["keyword", "def"], ["", " "], ["function", "invoice_total"]]
    for missing in ("steps/0:nothing", "steps/odd", "citations/1"):
        assert refusal(web.get(f"/api/goals/{goal}/{missing}")) == (404, "not_found")


def test_pictures_carry_only_what_changed(web, script):
    script(hold := Hold("Done."))
    steps = [READ, step("think", "reason", ["read"], task="Think.")]
    goal = web.submit(plan={"steps": steps})
    hold.wait()
    with web.events(f"goals/{goal}/pictures") as stream:
        first = next(stream)[1]
        hold.release()
        later = [picture for _, picture in stream]
    assert [(node["id"], node["status"], node["needs"]) for node in first["nodes"]] == [
        ("0:read", "succeeded", []),
        ("0:think", "running", ["0:read"]),
    ]
    changed = {node["id"]: node["status"] for picture in later for node in picture["nodes"]}
    assert changed["0:think"] == "succeeded"
    assert "0:read" not in changed
    assert later[-1]["outcome"]["status"] == "succeeded"


def test_a_failed_check_and_its_repair_are_one_chain(web, model_server):
    def reply(request):
        again = "mended" if "not mended" in request.text else "broken"
        return "Done." if request.turn else call("write_file", path="state.txt", content=again)

    model_server.script = reply
    check = (
        "test ! -e state.txt || grep -q mended state.txt || { echo not $(echo mended); exit 1; }"
    )
    done = web.run(goal="Write state.txt", no_plan=True, check=check)
    with web.events(f"goals/{done['id']}/pictures") as stream:
        ((_, picture),) = stream
    nodes = picture["nodes"]
    assert [node["status"] for node in nodes if node["title"] == "Check"] == ["failed", "succeeded"]
    assert [node["needs"] for node in nodes[1:]] == [[node["id"]] for node in nodes[:-1]]


def test_deny_retry_and_approve(web):
    goal = web.submit(plan={"steps": [READ]}, mode="interactive")
    address = f"/api/goals/{goal}/approvals/{web.approval(goal)['id']}"
    assert refusal(web.post(address)) == (400, "invalid_input")
    web.post(address, json={"granted": False, "reason": "not today"})
    assert "not today" in web.read(f"goals/{goal}", wait=100)["error"]["message"]

    assert web.post(f"/api/goals/{goal}/retry").status_code == 202
    web.post(f"/api/goals/{goal}/approvals/{web.approval(goal)['id']}", json={"granted": True})
    assert web.read(f"goals/{goal}", wait=100)["status"] == "succeeded"


def test_a_running_goal_can_be_cancelled_but_not_applied(web, script):
    script(call("write_file", path="kept.txt", content="so far\n"), hold := Hold())
    goal = web.submit(goal="Write kept.txt", no_plan=True)
    hold.wait()
    assert refusal(web.post(f"/api/goals/{goal}/apply")) == (400, "invalid_input")
    web.post(f"/api/goals/{goal}/cancel")
    assert web.read(f"goals/{goal}", wait=100)["status"] == "cancelled"


def test_a_change_to_utf16_text_is_shown_and_applied_whole(web, repo):
    (file := repo / "wide.py").write_text(LINES, "utf-16")
    goal = web.run(
        step("a", "edit_file", path="wide.py", old="line 1\n", new="é\n"),
        step("b", "edit_file", ["a"], path="wide.py", old="line 28", new="last"),
    )["id"]
    (shown,) = web.read(f"goals/{goal}/diff", colour=True)["files"]
    added = [line for hunk in shown["hunks"] for line in hunk["lines"] if line[0] == "+"]
    assert [line.strip() for line in added] == ["+é", "+last"] and not shown["divisible"]
    web.post(f"/api/goals/{goal}/apply", json={"selection": {"wide.py": None}})
    assert file.read_text("utf-16") == LINES.replace("line 1\n", "é\n").replace("line 28", "last")


def test_hunks_are_applied_and_undone_and_a_conflict_writes_nothing(web, repo):
    (file := repo / "hunks.txt").write_text(LINES)
    changed = LINES.replace("line 1\n", "first\n").replace("line 28\n", "last\n")
    goal = web.run(step("a", "write_file", path="hunks.txt", content=changed))["id"]
    (shown,) = web.read(f"goals/{goal}/diff")["files"]
    assert (shown["added"], [hunk["new_start"] for hunk in shown["hunks"]]) == (2, [1, 26])

    applied = web.post(f"/api/goals/{goal}/apply", json={"selection": {"hunks.txt": [1]}})
    assert applied.json() == {"applied": True, "files": ["hunks.txt"]}
    assert file.read_text() == LINES.replace("line 28\n", "last\n")
    assert web.post(f"/api/goals/{goal}/undo").json()["files"] == ["hunks.txt"]
    assert file.read_text() == LINES

    file.write_text(mine := LINES.replace("line 1\n", "mine\n"))
    assert refusal(web.post(f"/api/goals/{goal}/apply")) == (409, "conflict")
    assert file.read_text() == mine


def test_colours_never_change_what_a_diff_says(web, repo):
    body = 'def f():\r\n    """One\r\n    two é\r\n    """\r\n' + "    x = 1\r\n" * 9
    (repo / "coloured.py").write_bytes(f"{body}    return 1".encode())
    (repo / "latin.c").write_bytes(b"/* caf\xe9 */\nint a;\n")
    (repo / "gone.bin").write_bytes(b"\0\1")
    goal = web.run(
        step("a", "edit_file", path="coloured.py", old="two", new="😀 three"),
        step("b", "edit_file", ["a"], path="coloured.py", old="return 1", new="return 2"),
        step("c", "delete_path", path="latin.c"),
        step("d", "delete_path", path="gone.bin"),
        step("e", "create_directory", path="empty"),
        step("f", "write_file", path="new.go", content='package a\n\nvar b = "c" // d\n'),
    )["id"]
    files = web.read(f"goals/{goal}/diff", colour=True)["files"]
    hunks = [hunk for file in files for hunk in file["hunks"]]
    assert (len(files), len(hunks)) == (5, 4)
    for hunk in hunks:
        for line, pieces in zip(hunk["lines"], hunk["colours"], strict=True):
            expected = "" if line[0] == "\\" else line[1:].removesuffix("\r")
            assert "".join(text for _, text in pieces) == expected
    assert [["string", "    😀 three é"]] in hunks[0]["colours"]


def test_search_sees_the_files_as_they_are_now(web, repo):
    assert web.read("search", query="invoice total")[0]["path"] == "billing.py"
    (repo / "fresh.py").write_text("def quarantine_parcel(): ...\n")
    assert web.read("search", query="quarantine parcel")[0]["path"] == "fresh.py"
    (repo / "fresh.py").write_text("\ndef quarantine_parcel(): ...\n")
    assert "fresh.py:2" in web.read("graph", query="def", symbol="quarantine_parcel")["text"]


def test_replies_match_the_openapi_document(web):
    spec = web.get("/openapi.json").json()
    goal = web.run(step("a", "write_file", path="schema.py", content="x = 1\n"))["id"]
    paths = ["server", "agents", "capabilities", "goals", "goals/{goal_id}"]
    paths += [f"goals/{{goal_id}}/{part}" for part in ("diff", "summary", "steps/{node}")]
    for path in paths:
        reply = spec["paths"][f"/api/{path}"]["get"]["responses"]["200"]
        schema = reply["content"]["application/json"]["schema"] | {"components": spec["components"]}
        fastjsonschema.validate(schema, web.read(path.format(goal_id=goal, node="0:a")))
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', web.get("/openapi.json").text))
    assert named <= set(spec["components"]["schemas"])


def test_the_manual_lists_every_route(web):
    paths = web.get("/openapi.json").json()["paths"]
    routes = {f"{m.upper()} {path}" for path, methods in paths.items() for m in methods}
    listed = set(re.findall(r"^\| `((?:GET|POST) /\S+)`", DOCS.read_text(), re.MULTILINE))
    assert {re.sub(r"\{\w+\}", "*", route) for route in routes} == {
        re.sub(r"/[A-Z:]+(?=/|$)", "/*", route) for route in listed
    }


def test_the_manuals_script_gets_a_patch(web, repo, script):
    script(call("write_file", path="from-ci.txt", content="fixed\n"), "Fixed.")
    example = re.search(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    env = os.environ | {"COVEY_WEB_URL": web.url, "COVEY_WEB_TOKEN": web.token}
    command = [sys.executable, "-c", example, "Fix the build", "true"]
    patch = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    (repo.parent / "ci.patch").write_text(patch)
    git(repo, "apply", "--check", "../ci.patch")
    assert "+fixed" in patch
