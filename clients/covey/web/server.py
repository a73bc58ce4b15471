"""Listens, and serves until it is told to stop."""

import socket
from collections.abc import Callable, Sequence
from pathlib import Path

import uvicorn

from covey.discovery import Announce
from covey.web.access import Access
from covey.web.app import build
from covey.web.hub import Hub
from covey_protocol.errors import Code, CoveyError

GRACE_SECONDS = 5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, hub: Hub) -> None:
        super().__init__(config)
        self._hub = hub

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._hub.stopping.set()
        await super().shutdown(sockets)
        # Right after this, uvicorn raises the signal again, which would cut the closing short.
        await self._hub.close()


async def serve(
    port: int,
    access: Access,
    tls: Path | None,
    roots: Sequence[Path],
    announce: Announce,
    on_ready: Callable[[int], None],
) -> None:
    """`on_ready` is given the port."""
    hub = Hub(roots, announce)
    config = uvicorn.Config(
        build(hub, access),
        lifespan="off",
        ws="none",
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
        ssl_certfile=tls / "tls.pem" if tls else None,
        ssl_keyfile=tls / "tls-key.pem" if tls else None,
    )
    try:
        config.load()
    except OSError as error:
        raise CoveyError(
            Code.INVALID_INPUT, f"cannot use tls.pem and tls-key.pem in {tls}: {error}"
        ) from None
    with _listen(access.address, port) as listener:
        async with hub:
            on_ready(listener.getsockname()[1])
            await _Server(config, hub).serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CoveyError(
            Code.IO_ERROR, f"cannot listen on {host}, port {port}: {error.strerror}"
        ) from None
    # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
