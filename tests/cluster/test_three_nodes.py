"""A bus of three servers, on the config that the Kubernetes manifests use."""

import os
import shutil
from pathlib import Path

import pytest

from covey_agents.programs import version_of
from covey_bus.layout import LOG, REPLICATES_SINCE, copies_of, streams
from tests.support.cluster import TOOLBOX, Machines, for_any_server, free_port
from tests.support.plans import ROOT, run, step
from tests.support.stack import wait_for


class Pods(Machines):
    def variables(self, member):
        return {"COVEY_CREDENTIALS": str(self.path / "cluster" / "credentials" / f"{member}.json")}


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    path, ports = tmp_path_factory.mktemp("pods"), [free_port() for _ in range(3)]
    folder = path / "cluster"
    with Pods(path) as machines:
        admin, hosts = machines.machine("admin"), [f"--host=localhost:{port}" for port in ports]
        assert admin("cluster", "init", "--dir", folder, *hosts).code == 0
        assert admin("cluster", "add", "--dir", folder, "toolbox").code == 0
        config = Path(ROOT, "deploy", "kubernetes", "nats-cluster.conf")
        for_any_server(Path(shutil.copy(config, folder / "server")))
        for number, port in enumerate(ports):
            env = {
                "NODE": f"nats-{number}",
                "LISTEN": f'"127.0.0.1:{port}"',
                "ROUTE_LISTEN": f'"127.0.0.1:{port + 2000}"',
                "MONITOR": f'"127.0.0.1:{port + 4000}"',
                "COVEY_BUS_DATA": str(path / f"data{number}"),
                "ROUTES": str([f"nats://localhost:{other + 2000}" for other in ports]),
            }
            machines.start(
                f"nats-{number}", "nats-server", "-c", config.name, env=env, cwd=folder / "server"
            )
        wait_for(lambda: any("metadata leader" in machines.log_of(f"nats-{n}") for n in range(3)))
        agents = machines.agent("coordinator"), machines.agent("executor")
        machines.await_agents(*agents, machines.plug_in("toolbox", TOOLBOX))
        yield machines


async def test_a_snapshot_of_many_chunks_and_a_log_that_is_read_in_parts(machines, tmp_path):
    for copy in range(12):
        (tmp_path / f"big{copy}").write_text(os.urandom(450_000).hex())
    async with machines.client(tmp_path) as client:
        writes = [step(f"w{n}", "write_file", path=f"f{n}", content="x\n") for n in range(20)]
        outcome = await run(client, *writes)
        assert (outcome.status, outcome.patch.count("+x")) == ("succeeded", 20)
        log = await (await client.goal(outcome.id)).log()
        assert len(log) == 3 + 2 * 21


async def test_racing_updates_lose_no_write(machines):
    racers = [step(f"r{n}", "increment", times=5) for n in range(16)]
    total = step("total", "increment", [racer["id"] for racer in racers], times=0)
    async with machines.client() as client:
        assert (await run(client, *racers, total)).steps[-1].output == 80


async def test_only_servers_that_replicate_safely_keep_three_copies(machines):
    async with machines.bus("coordinator") as bus:
        copies = {await copies_of(bus.connection, stream["name"]) for stream in streams(1)}
        assert copies == {3 if bus.connection.server_version >= REPLICATES_SINCE else 1}


async def test_replicas_of_an_old_server_are_refused(machines, tmp_path):
    if version_of(Path(shutil.which("nats-server"))) >= REPLICATES_SINCE:
        pytest.skip("this server replicates safely")
    config = machines.path / "cluster" / "server" / "nats-1.conf"
    refused = machines.machine("admin")("cluster", "serve", config)
    assert (refused.code, "can lose goals" in refused.stderr) == (2, True)

    with Machines(tmp_path) as existing:
        ports = [existing.port, free_port(), free_port()]
        routes = ",".join(f"nats://127.0.0.1:{port + 2000}" for port in ports)
        for port in ports:
            server = f"nats-server -js -a 127.0.0.1 -p {port} -n n{port} -sd {tmp_path}/{port}"
            peers = f"--cluster_name c --cluster nats://127.0.0.1:{port + 2000} --routes {routes}"
            existing.start(f"nats-{port}", *server.split(), *peers.split())
        wait_for(lambda: any("metadata leader" in existing.log_of(f"nats-{p}") for p in ports))
        async with existing.bus("coordinator") as bus:
            await bus.connection.api(f"STREAM.CREATE.{LOG}", streams(3)[0])
        refused = existing.machine("coordinator")("agent", "coordinator")
        assert (refused.code, "COVEY has 3 replicas" in refused.stderr) == (2, True)
