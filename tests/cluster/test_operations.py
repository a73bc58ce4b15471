"""Metrics, traces and logs."""

import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cluster import TOOLBOX, SecuredMachines
from tests.support.plans import run, step, until
from tests.support.stack import COVEY, Home, wait_for


@pytest.fixture(scope="module")
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
                names = {each.key: each.value.string_value for each in batch.resource.attributes}
                for scope in batch.scope_spans:
                    server.spans += [(names["service.name"], span) for span in scope.spans]
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, collector):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
        "OTEL_BSP_SCHEDULE_DELAY": "50",
    }
    with SecuredMachines(tmp_path_factory.mktemp("operations"), ["toolbox"]) as machines:
        machines.serve()
        coordinator = machines.agent("coordinator", env=env)
        machines.await_agents(coordinator, machines.plug_in("toolbox", TOOLBOX, env))
        yield machines


async def test_a_goal_is_one_trace_across_agents(cluster, collector):
    async with cluster.client() as client:
        outcome = await run(client, step("a", "relay", capability="buggy", args={}))

    def spans():
        found = {
            span.name: (service, span)
            for service, span in collector.spans
            if any(each.value.string_value == outcome.id for each in span.attributes)
        }
        return len(found) == 3 and [found[name] for name in ("goal", "relay", "buggy")]

    services, (goal, relay, buggy) = zip(*await until(spans), strict=True)
    assert services == ("covey-coordinator", "covey-toolbox", "covey-toolbox")
    assert goal.trace_id == relay.trace_id == buggy.trace_id
    assert (relay.parent_span_id, buggy.parent_span_id) == (goal.span_id, relay.span_id)
    assert buggy.status.message == "internal"
    logged = [json.loads(line) for line in cluster.log_of("toolbox").splitlines()]
    assert [line["step"][:8] for line in logged if line.get("goal") == outcome.id] == ["0:0:a:0/"]


async def test_metrics_count_calls_and_need_a_certificate(cluster):
    assert "needs --tls" in cluster.machine("observer")("metrics", "--host", "0.0.0.0").stderr
    keys = cluster.admin("certify", "metrics", "--host", "127.0.0.1")["folder"]
    cluster.start("observer", *COVEY, "metrics", "--port", 0, "--tls", keys)
    url = wait_for(lambda: re.search(r"https://\S+", cluster.log_of("observer")))[0]
    trusting = ssl.create_default_context(cafile=f"{keys}/ca.pem")
    with pytest.raises(httpx.TransportError):
        httpx.get(url, verify=trusting, trust_env=False)
    trusting.load_cert_chain(f"{keys}/tls.pem", f"{keys}/tls-key.pem")

    def value(name, **labels):
        page = httpx.get(url, verify=trusting, trust_env=False).text
        samples = (s for family in text_string_to_metric_families(page) for s in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    await until(lambda: value("covey_agents", role="toolbox") == 1)
    async with cluster.client() as client:
        await run(client, step("a", "shout", text="a"), step("b", "buggy", "a"))
    await until(lambda: value("covey_goals_total", status="failed") == 1)
    assert value("covey_calls_total", capability="shout", outcome="ok") == 1
    assert value("covey_calls_total", capability="buggy", outcome="internal") == 1
    assert value("covey_call_seconds_count", role="toolbox") == 2


def test_logs_are_merged_by_time_and_filtered(tmp_path):
    covey = Home(tmp_path / "home", {"TZ": "UTC"})
    (logs := covey.path / "logs").mkdir()

    def line(second, event, level="info", **more):
        when = f"2030-01-01T00:00:0{second}.000000Z"
        return json.dumps({"timestamp": when, "level": level, "event": event, **more}) + "\n"

    (logs / "planner.old").write_text(line(1, "first"))
    (logs / "planner.log").write_text("a crash\n" + line(4, "\x1b[2Jlast", "error", goal="abc123"))
    (logs / "executor.log").write_text(line(3, "third", goal="fff") + '{"half": ')
    (logs / "nats-server.log").write_text("[7] 2030/01/01 00:00:02.000000 [WRN] second\n")

    def events(*options):
        return [record["event"] for record in covey("logs", "--json", *options).json]

    assert events() == ["first", "second", "third", "a crash", "\x1b[2Jlast"]
    assert events("--goal", "abc") == events("--level", "error") == events("-n", 1) == events()[4:]
    assert events("executor") == ["third"]
    assert "planner: \\x1b[2Jlast goal=abc123" in covey("logs").stdout
    odd = ['{"level": null}', "[1]", "[7] 2030/13/01 00:00:02.000000 [WRN] no such month"]
    (logs / "mcp-notes.log").write_text("".join(f"{line}\n" for line in odd))
    assert events("mcp-notes") == odd
    assert "did you mean 'planner'" in covey("logs", "planer").stderr
