"""Serve the dashboard and the HTTP API."""

import os
import secrets
from pathlib import Path
from typing import TextIO

import click

from covey.cli.output import say, show, show_json
from covey.cli.subcommand import subcommand
from covey.cluster.roster import Node
from covey_agents.config.load import load_settings
from covey_agents.workspace.snapshot import find_root

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@subcommand
@click.option(
    "--repo",
    "repos",
    multiple=True,
    metavar="DIR",
    help="A repository that goals and searches may use. Repeatable [default: the one around here].",
)
@click.option("--no-repo", is_flag=True, help="Serve no repository: watch, approve and review.")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option(
    "--port", default=8420, show_default=True, type=click.IntRange(0, 65535), help="0 picks one."
)
@click.option(
    "--token-file",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="Holds the token [default: COVEY_WEB_TOKEN, or else a new one at each start].",
)
@click.option(
    "--tls",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with tls.pem and tls-key.pem, as `covey cluster certify` makes.",
)
@click.option("--behind-proxy", is_flag=True, help="A proxy in front of this server provides TLS.")
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="A name that it is reached by. Repeatable."
)
async def command(
    repo: str,
    repos: tuple[str, ...],
    no_repo: bool,
    host: str,
    port: int,
    token_file: TextIO | None,
    tls: Path | None,
    behind_proxy: bool,
    allow_host: tuple[str, ...],
    as_json: bool,
) -> None:
    from covey.web.access import Access, host_name
    from covey.web.server import serve

    host = host_name(host)
    if no_repo and repos:
        raise click.UsageError("--repo and --no-repo exclude each other")
    if not (Node(host, port).is_loopback or tls or behind_proxy):
        raise click.UsageError(
            f"listening on {host} would expose the token: add --tls DIR, or --behind-proxy"
        )
    roots = [] if no_repo else [find_root(Path(r)) for r in repos or [repo]]
    for root in roots:
        load_settings(root)
    given = token_file.read() if token_file else os.environ.get("COVEY_WEB_TOKEN") or None
    token = secrets.token_urlsafe(32) if given is None else given.strip()
    access = Access(token, host, frozenset(map(host_name, allow_host)))

    def on_ready(bound: int) -> None:
        url = f"{'https' if tls else 'http'}://{Node(EVERY_ADDRESS.get(host, host), bound).at()}/"
        # A token that was given is a lasting secret, and this line may end up in a log.
        if as_json:
            show_json({"url": url, "token": None if given else token})
        else:
            show(f"The dashboard is at {url}" + ("" if given else f"#token={token}"))

    await serve(port, access, tls, roots, say, on_ready)
