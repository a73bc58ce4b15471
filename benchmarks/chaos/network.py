"""Three hosts on a bridge, in network namespaces that reach nothing else."""

import os
import subprocess
import sys

INSIDE = "CHAOS_IN_NAMESPACE"
HOSTS = ("10.213.0.1", "10.213.0.2", "10.213.0.3")


def isolated(arguments: list[str]) -> int:
    """Runs the benchmark in namespaces of its own, which end with it, and all that is in them."""
    user = ["--map-root-user"] if os.geteuid() else []
    unshare = ["unshare", *user, "--net", "--pid", "--mount-proc", "--kill-child"]
    command = [*unshare, sys.executable, "-m", "benchmarks.chaos", *arguments]
    return subprocess.run(command, env=os.environ | {INSIDE: "1"}).returncode


def is_isolated() -> bool:
    return INSIDE in os.environ and os.getpid() == 1


def build() -> None:
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run"], check=True)
    _ip("link set lo up", "link add hub type bridge", "addr add 10.213.0.254/24 dev hub")
    _ip("link set hub up")
    for number, address in enumerate(HOSTS):
        inside = f"-n host{number}"
        _ip(f"netns add host{number}")
        _ip(f"link add wire{number} type veth peer name eth0 netns host{number}")
        _ip(f"{inside} addr add {address}/24 dev eth0", f"{inside} link set eth0 up")
        _ip(f"{inside} link set lo up", f"link set wire{number} up")
        plug(number, True)


def on_host(number: int) -> list[str]:
    return ["nsenter", f"--net=/run/netns/host{number}"]


def plug(number: int, connected: bool) -> None:
    """Off the bridge, a host's packets vanish and nobody is told."""
    _ip(f"link set wire{number} {'master hub' if connected else 'nomaster'}")


def _ip(*commands: str) -> None:
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)
