"""A cluster's servers and members: all that its server configs are made from."""

import ipaddress
import re
from urllib.parse import urlsplit

from msgspec import Struct

from covey.cluster.permissions import PEOPLE
from covey_protocol.errors import Code, CoveyError

DEFAULT_PORT = 4222
# From the client port to NATS's customary 6222 and 8222.
ROUTE_OFFSET, MONITOR_OFFSET = 2000, 4000
DNS_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*")


class Node(Struct, frozen=True):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Node":
        try:
            parts = urlsplit(f"//{text.strip()}")
            port = DEFAULT_PORT if parts.port is None else parts.port
        except ValueError:
            port = 0
        if not 0 < port <= 65535 - MONITOR_OFFSET or parts.netloc != text.strip() or "@" in text:
            raise CoveyError(
                Code.INVALID_INPUT,
                f"{text!r} is not HOST or HOST:PORT, with a port up to {65535 - MONITOR_OFFSET}",
            )
        return cls(checked_host(parts.hostname or ""), port)

    def at(self, offset: int = 0) -> str:
        return f"{f'[{self.host}]' if ':' in self.host else self.host}:{self.port + offset}"

    @property
    def is_loopback(self) -> bool:
        return self.host == "localhost" or (
            _is_ip(self.host) and ipaddress.ip_address(self.host).is_loopback
        )


class Member(Struct, frozen=True):
    role: str
    public_key: str
    trusted: bool = False


class Roster(Struct):
    v: int
    nodes: list[Node]
    route_password: str
    sync: bool
    aliases: list[str] = []
    """Other names by which the servers are reached, such as a load balancer's."""
    members: dict[str, Member] = {}

    @property
    def url(self) -> str:
        return ",".join(f"tls://{node.at()}" for node in self.nodes)

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys([*(node.host for node in self.nodes), *self.aliases]))

    @property
    def agent_roles(self) -> list[str]:
        return sorted({member.role for member in self.members.values()} - {*PEOPLE})


def checked_host(host: str) -> str:
    host = host.strip().lower()
    if not (_is_ip(host) or DNS_NAME.fullmatch(host)) or host in ("0.0.0.0", "::") or "%" in host:
        raise CoveyError(
            Code.INVALID_INPUT, f"{host!r} is not a name or address by which a machine is reached"
        )
    return host


def _is_ip(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
