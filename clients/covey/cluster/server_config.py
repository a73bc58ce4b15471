"""The text of nats-server's config files. Their paths are relative to their own folder."""

import json

from covey.cluster.permissions import permissions
from covey.cluster.roster import MONITOR_OFFSET, ROUTE_OFFSET, Node, Roster

DATA_VARIABLE = "COVEY_BUS_DATA"
USERS_FILE = "users.conf"
KEY_PAIR = 'cert_file: "server.pem", key_file: "server-key.pem", timeout: 10'


def node_config(roster: Roster, number: int) -> str:
    node = roster.nodes[number - 1]
    # Servers before 2.10 refuse to start with this setting.
    sync = "\n  sync_interval: always" if roster.sync else ""
    text = f"""\
# Run it with `covey cluster serve`, or with nats-server from this folder and {DATA_VARIABLE} set.

server_name: "covey-{number}"
listen: "{_listening(node).at()}"
client_advertise: "{node.at()}"
tls {{ {KEY_PAIR} }}
include "{USERS_FILE}"

# Health checks. It has no authentication, so it stays on loopback.
http: "127.0.0.1:{node.port + MONITOR_OFFSET}"
max_pending: 256MB
ping_interval: "5s"

jetstream {{
  store_dir: ${DATA_VARIABLE}
  max_memory_store: 256MB{sync}
}}
"""
    if len(roster.nodes) == 1:
        return text
    login = f"route:{roster.route_password}"
    peers = (f"nats://{login}@{peer.at(ROUTE_OFFSET)}" for peer in roster.nodes if peer != node)
    return f"""{text}
cluster {{
  name: "covey"
  listen: "{_listening(node).at(ROUTE_OFFSET)}"
  advertise: "{node.at(ROUTE_OFFSET)}"
  authorization {{ user: "route", password: "{roster.route_password}", timeout: 10 }}
  tls {{ {KEY_PAIR}, ca_file: "ca.pem" }}
  routes: {json.dumps(list(peers))}
}}
"""


def users_config(roster: Roster) -> str:
    """Holds public keys only."""
    roles, users = roster.agent_roles, []
    for name, member in roster.members.items():
        allowed = permissions(name, member.role, roles, member.trusted)
        user = json.dumps({"nkey": member.public_key, "permissions": allowed}, indent=1)
        users.append(f"# {name}\n{user}\n")
    header = "# `covey cluster` writes this file again at each change.\n"
    return f"{header}\nauthorization {{\ntimeout: 10\nusers: [\n{''.join(users)}]\n}}\n"


def _listening(node: Node) -> Node:
    everywhere = "::" if ":" in node.host else "0.0.0.0"
    return node if node.is_loopback else Node(everywhere, node.port)
