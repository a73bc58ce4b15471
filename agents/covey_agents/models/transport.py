"""The HTTP under every provider's SDK, where requests are completed and replies made regular."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import httpx2

from covey_agents.models.chat_stream import regular
from covey_agents.models.history import History
from covey_agents.models.profile import Endpoint

CONNECT_SECONDS = 10
KEEP_ALIVE_SECONDS = 50

_history: ContextVar[History | None] = ContextVar("history", default=None)


def http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    certificates = endpoint.certificates
    return httpx2.AsyncClient(
        transport=_Transport(
            limits=httpx2.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS),
            proxy=endpoint.proxy,
            verify=ssl.create_default_context(cafile=certificates) if certificates else True,
            trust_env=False,
        ),
        timeout=httpx2.Timeout(endpoint.options.timeout, connect=CONNECT_SECONDS),
        trust_env=False,
        follow_redirects=False,  # a redirect would take the key along
    )


@contextmanager
def completing(history: History) -> Iterator[None]:
    """The requests that this task makes meanwhile get the exchanges that `history` left out."""
    token = _history.set(history)
    try:
        yield
    finally:
        _history.reset(token)


class _Transport(httpx2.AsyncHTTPTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if history := _history.get():
            request = _with_body(request, history.completed(await request.aread()))
        response = await super().handle_async_request(request)
        if response.is_success and request.url.path.endswith("/chat/completions"):
            response.request = request
            return regular(response)
        return response


def _with_body(request: httpx2.Request, body: bytes) -> httpx2.Request:
    headers = request.headers.copy()
    headers["content-length"] = str(len(body))
    return httpx2.Request(
        request.method, request.url, headers=headers, content=body, extensions=request.extensions
    )
