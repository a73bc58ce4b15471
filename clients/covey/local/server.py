"""The private nats-server: on loopback, behind a generated secret."""

import json
import os
import secrets
import socket
import time

import psutil

from covey.local.files import StackFiles, StackRecord
from covey.local.processes import is_alive, spawn
from covey_agents.programs import provide, version_of
from covey_agents.workspace.disk import replace_file
from covey_bus.layout import SYNCS_SINCE
from covey_protocol.errors import Code, CoveyError

START_SECONDS = 90


def start_server(files: StackFiles, record: StackRecord) -> psutil.Process:
    """Keeps the last port and secret if it can, so that whoever was connected finds it again."""
    program = provide("nats-server", files.home, print)
    record.port, record.token = _free_port(record.port), record.token or secrets.token_hex(24)
    sync = "sync_interval: always" if (version_of(program) or ()) >= SYNCS_SINCE else ""
    config = files.folder / "nats.conf"
    text = f"""
        listen: "127.0.0.1:{record.port}"
        authorization {{ token: "{record.token}", timeout: 10 }}
        max_pending: 256MB
        jetstream {{
            store_dir: {json.dumps(str(files.home / "bus"), ensure_ascii=False)}
            max_memory_store: 256MB
            {sync}
        }}
    """
    replace_file(config, text.encode(), mode=0o600)
    # The server shares the cores with the agents, and its idle threads would spin on theirs.
    threads = str(max(1, (os.cpu_count() or 2) // 2))
    server = spawn([program, "-c", config], files.log_of("nats-server"), GOMAXPROCS=threads)
    deadline = time.monotonic() + START_SECONDS
    while not _is_listening(record.port):
        if not is_alive(server) or time.monotonic() > deadline:
            raise CoveyError(
                Code.BUS_UNAVAILABLE, f"nats-server: {files.last_words('nats-server')}"
            )
        time.sleep(0.01)
    return server


def _free_port(preferred: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
        return port


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
