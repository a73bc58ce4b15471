"""Set up a bus for many machines, and say who may join it."""

import json
import os
from pathlib import Path

import click

from covey.cli.output import say, show_json, show_table
from covey.cli.subcommand import subcommand, subcommands
from covey.cluster.folder import ClusterFolder
from covey.cluster.roster import Node, checked_host
from covey.cluster.server_config import DATA_VARIABLE
from covey_agents.config.load import state_folder
from covey_agents.programs import provide, version_of
from covey_bus.layout import REPLICATES_SINCE, SYNCS_SINCE
from covey_protocol.errors import Code, CoveyError

RELOAD = "Copy {} to each server, and send it SIGHUP."

folder_option = click.option(
    "--dir",
    "folder",
    default="covey-cluster",
    show_default=True,
    metavar="DIR",
    help="The cluster's folder.",
    type=lambda text: ClusterFolder(Path(text).expanduser()),
)


@subcommand
@folder_option
@click.option(
    "--host",
    "hosts",
    multiple=True,
    required=True,
    metavar="HOST[:PORT]",
    help="Where a server will be reached. Give one, or three for a bus that outlives a machine.",
)
@click.option("--alias", "aliases", multiple=True, metavar="HOST", help="Another name for them.")
@click.option(
    "--sync/--no-sync",
    default=None,
    help="Sync each write to disk; needs nats-server 2.10 [default: if the one here can].",
)
def init(
    folder: ClusterFolder,
    hosts: tuple[str, ...],
    aliases: tuple[str, ...],
    sync: bool | None,
    as_json: bool,
) -> None:
    """Write server configs, certificates and credentials for each role."""
    nodes, names = [*map(Node.parse, hosts)], [*map(checked_host, aliases)]
    if sync is None:
        sync = (version_of(_server_program()) or ()) >= SYNCS_SINCE
    roster = folder.create(nodes, names, sync)
    if as_json:
        files = {name: str(folder.credentials(name)) for name in roster.members}
        return show_json({"url": roster.url, "server": str(folder.server), "credentials": files})
    say(f"Wrote {folder.path}. Keep it private, and give each machine only what it needs:")
    for number, node in enumerate(roster.nodes, 1):
        say(f"  on {node.host}:  covey cluster serve {folder.server}/nats-{number}.conf")
    say(f"  for each role:  covey agent ROLE --credentials {folder.credentials('ROLE')}")
    say(f"  for yourself:  export COVEY_CREDENTIALS={folder.credentials('operator').resolve()}")
    if not sync:
        say("Writes are not synced: a power cut on a majority of servers can lose the last ones.")


@subcommand
@folder_option
@click.argument("name")
@click.option("--role", help="client, operator, observer or an agent's role [default: NAME].")
@click.option("--trusted", is_flag=True, help="Let a plug-in call other agents outside a goal.")
def add(folder: ClusterFolder, name: str, role: str | None, trusted: bool, as_json: bool) -> None:
    """Write credentials for a plug-in, a person or one more machine."""
    path = folder.add(name, role or name, trusted)
    if as_json:
        show_json({"name": name, "role": role or name, "credentials": str(path)})
    say(f"Wrote {path}. {RELOAD.format(folder.server / 'users.conf')}")


@subcommand
@folder_option
@click.argument("name")
def revoke(folder: ClusterFolder, name: str, as_json: bool) -> None:
    """Shut a member out."""
    folder.revoke(name)
    if as_json:
        show_json({"name": name, "revoked": True})
    say(RELOAD.format(folder.server / "users.conf"))


@subcommand
@folder_option
def members(folder: ClusterFolder, as_json: bool) -> None:
    """List who may join."""
    everyone = folder.read().members
    if as_json:
        return show_json(everyone)
    rows = [[name, m.role + (" (trusted)" if m.trusted else "")] for name, m in everyone.items()]
    return show_table(["NAME", "ROLE"], rows)


@subcommand
@folder_option
def renew(folder: ClusterFolder, as_json: bool) -> None:
    """Renew the servers' certificate, and update the permissions after an upgrade."""
    folder.renew()
    if as_json:
        show_json({"server": str(folder.server)})
    say(RELOAD.format(folder.server))


@subcommand
@folder_option
@click.argument("name")
@click.option("--host", "hosts", multiple=True, help="A name that it will serve under.")
def certify(folder: ClusterFolder, name: str, hosts: tuple[str, ...], as_json: bool) -> None:
    """Write a TLS certificate for the dashboard, the metrics or their client."""
    written = folder.certify(name, [*map(checked_host, hosts)])
    if as_json:
        show_json({"name": name, "folder": str(written)})
    say(f"Wrote tls.pem, tls-key.pem and ca.pem in {written}.")


@subcommand
@click.argument("config", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--data",
    type=click.Path(path_type=Path),
    help="Where it keeps the streams [default: beside CONFIG].",
)
def serve(config: Path, data: Path | None) -> None:
    """Run nats-server on one of the written configs, fetching it if need be."""
    program = _server_program().absolute()
    text, version = config.read_text(), version_of(program) or ()
    if version < REPLICATES_SINCE and "routes:" in text:
        raise CoveyError(
            Code.INVALID_CONFIG,
            f"{program} is older than 2.10, and its replicas can lose goals: "
            "install a newer one, or run a single server",
        )
    if version < SYNCS_SINCE and "sync_interval" in text:
        raise CoveyError(
            Code.INVALID_CONFIG,
            f"{program} is older than 2.10: install a newer one, or take sync_interval "
            f"out of {config}",
        )
    data = (data or config.parent / "data" / config.stem).absolute()
    os.environ[DATA_VARIABLE] = json.dumps(str(data), ensure_ascii=False)
    os.chdir(config.parent)
    os.execv(program, [str(program), "--config", config.name])


def _server_program() -> Path:
    return provide("nats-server", state_folder(), say)


command = subcommands(init, serve, add, revoke, members, certify, renew)
