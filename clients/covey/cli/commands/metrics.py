"""Serve Prometheus metrics for the whole bus."""

from pathlib import Path

import click
from prometheus_client import start_http_server

from covey.cli.connection import connect
from covey.cli.output import say
from covey.cli.subcommand import subcommand
from covey.cluster.roster import Node
from covey.telemetry.metrics import Metrics
from covey_protocol.errors import Code, CoveyError


@subcommand
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=9464, show_default=True, type=click.IntRange(0, 65535))
@click.option(
    "--tls",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder from `covey cluster certify`. Scrapers then need a certificate too.",
)
async def command(host: str, port: int, tls: Path | None) -> None:
    if tls is None and not Node(host, port).is_loopback:
        raise CoveyError(Code.INVALID_INPUT, f"listening on {host} needs --tls")
    metrics = Metrics()
    async with connect() as client:
        server, _ = start_http_server(
            port,
            host,
            metrics.registry,
            certfile=str(tls / "tls.pem") if tls else None,
            keyfile=str(tls / "tls-key.pem") if tls else None,
            client_cafile=str(tls / "ca.pem") if tls else None,
            client_auth_required=True,
        )
        say(f"Serving {'https' if tls else 'http'}://{Node(host, server.server_port).at()}/metrics")
        await metrics.follow(client)
