"""Who gets in, and what a token does not give."""

import os
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cluster import SecuredMachines
from tests.support.plans import step
from tests.web.support import refusal, serving

TOKEN = "a-token-of-the-test-0123"


def operations(web):
    paths = web.get("/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


@pytest.mark.parametrize(
    "authorization", ["", "Bearer", "Bearer wrong", "Basic {token}", "Bearer é"]
)
def test_every_api_route_needs_the_token(web, authorization):
    headers = {"Authorization": authorization.format(token=web.token).encode()}
    routes = [route for route in operations(web) if route[1] != "/healthz"]
    assert len(routes) > 15
    for method, path in routes:
        reply = web.request(method, path, headers=headers, params={"token": web.token})
        assert refusal(reply) == (401, "unauthorized"), path


def test_it_listens_on_loopback_and_knows_its_names(web):
    assert web.url.startswith("http://127.0.0.1:")
    for host in ("localhost:1", "[::1]:1", "COVEY.example"):
        assert web.get("/api/server", headers={"Host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", "localhost@other.example", ""):
        for path in ("/", "/api/server"):
            assert refusal(web.get(path, headers={"Host": host})) == (403, "forbidden_host")


def test_pages_of_other_origins_are_refused(web):
    for origin in ("https://other.example", "null", "http://127.0.0.1:1", "http://covey.example"):
        reply = web.post("/api/goals", headers={"Origin": origin}, json={"goal": "x"})
        assert refusal(reply) == (403, "forbidden_origin")
        assert "access-control-allow-origin" not in reply.headers
    for origin in (web.url.rstrip("/"), "https://covey.example"):
        assert web.get("/api/server", headers={"Origin": origin}).status_code == 200


def test_health_needs_neither_token_nor_name(web):
    reply = web.get("/healthz", headers={"Authorization": "", "Host": "probe"})
    assert reply.json() == {"status": "ok"}


@pytest.mark.parametrize("path", ["/", "/static/js/main.js", "/api/server", "/missing"])
def test_every_reply_carries_the_content_policy(web, path):
    headers = web.get(path).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


def test_only_the_served_repository_can_be_named(web, repo, make_repo, covey):
    other = make_repo({"private.py": "x = 1\n"})
    done = web.run(step("a", "write_file", path="unapplied.txt", content="x"), repo="shop")
    for name in (str(other), f"{repo}/..", ".."):
        replies = [
            web.post("/api/goals", json={"goal": "look", "repo": name}),
            web.get("/api/search", params={"query": "x", "repo": name}),
            web.post(f"/api/goals/{done['id']}/apply", json={"repo": name}),
        ]
        assert [refusal(reply) for reply in replies] == [(403, "forbidden_path")] * 3
    attached = web.post("/api/goals", json={"goal": "look", "attach": [str(other / "private.py")]})
    assert refusal(attached) == (400, "invalid_input")

    plan = "steps: [{id: a, capability: read_file, args: {path: missing}}]"
    failed = covey("run", "--plan", "-", "--json", cwd=other, input=plan).json
    assert refusal(web.post(f"/api/goals/{failed['id']}/retry")) == (403, "forbidden_path")
    elsewhere = web.post("/api/goals", json={"goal": "go on", "follows": failed["id"]})
    assert refusal(elsewhere) == (400, "invalid_input")


def test_files_outside_the_snapshot_cannot_be_read(web, repo):
    (repo.parent / "beside.txt").write_text("hunter2")
    for path in (".env", "../beside.txt", str(repo.parent / "beside.txt")):
        reply = web.get("/api/file", params={"path": path, "start_line": 1, "end_line": 9})
        assert reply.status_code in (403, 404)
        assert "hunter2" not in reply.text
    assert web.get("/static/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [
        (["--host", "0.0.0.0", "--no-repo"], {}, "--tls DIR, or --behind-proxy"),
        (["--repo", "nowhere"], {}, "no such folder"),
        (["--allow-host", "*"], {}, "not a host name"),
        (["--no-repo"], {"COVEY_WEB_TOKEN": "short"}, "the token must be"),
        (["--no-repo", "--tls", "."], {}, "cannot use tls.pem"),
    ],
)
def test_a_bad_start_is_one_line(covey, options, env, cause):
    run = covey("web", "--port", "0", *options, env=env)
    assert (run.code, len(run.stderr.splitlines())) == (2, 1)
    assert cause in run.stderr


def test_a_port_in_use_is_named(covey):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = covey("web", "--no-repo", "--port", port := taken.getsockname()[1])
    assert run.code == 1
    assert f"cannot listen on 127.0.0.1, port {port}" in run.stderr


def test_tls_with_a_token_file_and_no_repository(covey, tmp_path):
    for arguments in (["init"], ["certify", "dashboard"]):
        assert covey("cluster", *arguments, "--host", "127.0.0.1", cwd=tmp_path).code == 0
    (tls,) = (found.parent for found in tmp_path.rglob("dashboard/tls.pem"))
    (token_file := tmp_path / "token").write_bytes(f"\ufeff{TOKEN}\r\n\r\n".encode())
    options = ("--no-repo", "--tls", tls, "--token-file", token_file)
    trust = ssl.create_default_context(cafile=tls / "ca.pem")
    with serving(*options, env=os.environ | covey.env, token=TOKEN, verify=trust) as web:
        assert web.url.startswith("https://")
        assert web.printed["token"] is None
        assert web.read("server")["repositories"] == []
        assert refusal(web.get("/api/search?query=x")) == (403, "forbidden_path")


def test_ctrl_c_is_quiet_and_leaves_goals_running(covey, repo):
    env = os.environ | covey.env
    with serving("--repo", repo, env=env, stderr=subprocess.PIPE) as web:
        goal = web.submit(plan={"steps": [step("a", "list_files")]}, mode="interactive")
        with ThreadPoolExecutor() as pool, web.events(f"goals/{goal}/pictures") as pictures:
            waited = pool.submit(web.read, f"goals/{goal}", wait=100)
            next(pictures)
            web.approval(goal)
            web.read("search", query="invoice")
            web.process.send_signal(signal.SIGINT)
            assert web.process.stderr.read().strip() == ""
        assert waited.result()["status"] == "waiting"
    assert covey("cancel", goal).code == 0


def test_it_approves_and_shows_a_goal_from_another_machine(tmp_path, make_repo):
    repo = make_repo({"a.txt": "one\n"})
    plan = "- {id: a, capability: edit_file, args: {path: a.txt, old: one, new: two}}"
    with SecuredMachines(tmp_path) as machines:
        machines.serve()
        machines.await_agents(machines.agent("coordinator"), machines.agent("executor"))
        options = ("--plan", "-", "--mode", "interactive", "--detach", "--json")
        goal = machines.machine("client")("run", *options, cwd=repo, input=plan).json["id"]
        with serving("--no-repo", env=os.environ | machines.machine("operator").env) as web:
            for shown in ("plan", "diff"):
                address = f"goals/{goal}/approvals/{web.approval(goal)['id']}"
                assert "two" in web.read(address)[shown]
                assert web.post(f"/api/{address}", json={"granted": True}).status_code == 200
            assert web.read(f"goals/{goal}", wait=100)["status"] == "succeeded"
            assert web.read(f"goals/{goal}/diff")["files"][0]["added"] == 1
            assert len(web.read("agents")["agents"]) == 2
            # The folder that it names is another machine's, whatever is at that path here.
            assert refusal(web.post(f"/api/goals/{goal}/apply")) == (400, "invalid_input")


def test_it_rejoins_a_local_stack_that_was_stopped(own_stack, make_repo):
    first, second = make_repo({"a.txt": "one"}), make_repo({"a.txt": "two"})
    read = step("a", "read_file", path="a.txt")
    with serving("--repo", first, "--repo", second) as web:
        assert refusal(web.post("/api/goals", json={"goal": "x"})) == (400, "invalid_input")
        before = web.run(read, repo=first.name)
        own_stack("down")
        assert refusal(web.get("/healthz")) == (503, "bus_unavailable")
        after = web.run(read, repo=str(second))
        assert [done["steps"][0]["output"] for done in (before, after)] == ["one", "two"]
        assert [goal["id"] for goal in web.read("goals")["goals"]] == [after["id"], before["id"]]
