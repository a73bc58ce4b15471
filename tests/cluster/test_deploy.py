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
from tests.support.cluster import Machines, for_any_server, free_port, is_listening
from tests.support.plans import ROOT
from tests.support.stack import COVEY, wait_for

SERVICES = yaml.safe_load(Path(ROOT, "compose.yaml").read_text())["services"]


@pytest.fixture(autouse=True)
def _covey_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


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
