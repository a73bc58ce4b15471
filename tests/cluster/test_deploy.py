"""What `compose.yaml` and `deploy/` would run in containers, as plain processes."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from covey_protocol.capability import BUILT_IN_ROLES
from tests.support.cluster import Machines, free_port, is_listening
from tests.support.plans import ROOT, run, step
from tests.support.stack import COVEY, wait_for

SERVICES = yaml.safe_load(Path(ROOT, "compose.yaml").read_text())["services"]


@pytest.fixture(autouse=True)
def _covey_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def for_any_server(config):
    """The images have a server that can sync each write. The one here may not."""
    config.write_text(config.read_text().replace("sync_interval: always", ""))


def test_each_service_mounts_only_its_own_keys():
    for name in SERVICES.keys() - {"init"}:
        keys = [volume for volume in SERVICES[name]["volumes"] if "keys" in volume]
        assert keys == [f"{name}-keys:/run/covey:ro"]
        assert f"{name}-keys:/volumes/{name}" in SERVICES["init"]["volumes"]
        assert "healthcheck" in SERVICES[name]
        assert all(port.startswith("127.0.0.1:") for port in SERVICES[name].get("ports", []))
    assert SERVICES.keys() >= set(BUILT_IN_ROLES)


@pytest.mark.skipif(not Path("/etc/ssl/certs/ca-certificates.crt").exists(), reason="not Debian")
def test_the_compose_services_work_together(tmp_path, make_repo):
    volumes = tmp_path / "volumes"
    for volume in SERVICES["init"]["volumes"]:
        (volumes / volume.rpartition("/")[2]).mkdir(parents=True)

    class Containers(Machines):
        def variables(self, member):
            name = "web" if member == "operator" else member
            return {"COVEY_CREDENTIALS": str(volumes / name / "credentials.json")}

    with Containers(tmp_path) as machines:
        script = Path(ROOT, "deploy", "compose-init.sh")
        tokens = set()
        for _ in range(2):
            subprocess.run(
                [script, volumes, str(os.getuid()), f"localhost:{machines.port}"], check=True
            )
            tokens.add((volumes / "web" / "token").read_text())
        (token,) = tokens
        for_any_server(volumes / "nats" / "nats-1.conf")
        data = {"COVEY_BUS_DATA": str(tmp_path / "data")}
        machines.start(
            "nats", "nats-server", *SERVICES["nats"]["command"], env=data, cwd=volumes / "nats"
        )
        wait_for(lambda: is_listening(machines.port))
        agents = []
        for role in ("coordinator", "executor", "search"):
            if role == "search":
                shutil.copy(volumes / role / "config.toml", machines.machine(role).path)
            agents.append(machines.start(role, *COVEY, *SERVICES[role]["command"]))
        machines.await_agents(*agents)

        port = free_port()
        web = SERVICES["web"]["command"].replace("/run/covey", str(volumes / "web"))
        web = web.replace("0.0.0.0", "127.0.0.1").replace("8420", str(port))
        machines.start("web", *COVEY, *shlex.split(web))
        wait_for(lambda: is_listening(port))
        *_, check = SERVICES["web"]["healthcheck"]["test"]
        check = check.replace("/run/covey", str(volumes / "web")).replace("8420", str(port))
        assert subprocess.run([sys.executable, "-c", check]).returncode == 0
        assert httpx.get(f"http://127.0.0.1:{machines.port + 4000}/healthz").is_success
        assert len(token) == 48
        read = machines.machine("operator")(
            "call", "read_file", "--args", '{"path": "a"}', cwd=make_repo({"a": "text"})
        )
        assert read.stdout.strip() == "text"


async def test_three_nodes_on_the_shared_config(tmp_path):
    ports = [free_port() for _ in range(3)]
    folder = tmp_path / "cluster"

    class Pods(Machines):
        def variables(self, member):
            return {"COVEY_CREDENTIALS": str(folder / "credentials" / f"{member}.json")}

    with Pods(tmp_path) as machines:
        hosts = [f"--host=localhost:{port}" for port in ports]
        assert machines.machine("admin")("cluster", "init", "--dir", folder, *hosts).code == 0
        config = Path(ROOT, "deploy", "kubernetes", "nats-cluster.conf")
        for_any_server(Path(shutil.copy(config, folder / "server")))
        for number, port in enumerate(ports):
            env = {
                "NODE": f"nats-{number}",
                "LISTEN": f'"127.0.0.1:{port}"',
                "ROUTE_LISTEN": f'"127.0.0.1:{port + 2000}"',
                "MONITOR": f'"127.0.0.1:{port + 4000}"',
                "COVEY_BUS_DATA": str(tmp_path / f"data{number}"),
                "ROUTES": str([f"nats://localhost:{other + 2000}" for other in ports]),
            }
            machines.start(
                f"nats-{number}", "nats-server", "-c", config.name, env=env, cwd=folder / "server"
            )
        wait_for(lambda: any("metadata leader" in machines.log_of(f"nats-{n}") for n in range(3)))
        machines.await_agents(machines.agent("coordinator"), machines.agent("executor"))
        (repo := tmp_path / "repo").mkdir()
        # A snapshot of many chunks, and a log long enough to be read in parts.
        for copy in range(12):
            (repo / f"big{copy}").write_text(os.urandom(450_000).hex())
        async with machines.client(repo) as client:
            writes = [step(f"w{n}", "write_file", path=f"f{n}", content="x\n") for n in range(20)]
            outcome = await run(client, *writes)
            assert (outcome.status, outcome.patch.count("+x")) == ("succeeded", 20)
            log = await (await client.goal(outcome.id)).log()
            assert len(log) == 3 + 2 * 21
