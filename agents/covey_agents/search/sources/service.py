"""A JSON service that the user configured. No error or log line holds its key or its URL."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NamedTuple, TypeVar

import httpx
import msgspec

from covey_agents.search.sources.marking import quoted
from covey_protocol.errors import Code, CoveyError

SECONDS = 30.0
MAX_REPLY_BYTES = 16 << 20
CODES = {401: Code.PROVIDER_AUTH, 403: Code.PROVIDER_AUTH, 429: Code.PROVIDER_QUOTA}

T = TypeVar("T")

# It logs every URL at INFO, and SerpApi's holds the key.
logging.getLogger("httpx").setLevel(logging.WARNING)


class Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes
    next_page: str | None


class _Complaint(msgspec.Struct):
    error: str | None = None
    message: str | None = None


class Service:
    def __init__(
        self, name: str, url: str, key: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        self.name, self.url, self._key, self._headers = name, url.rstrip("/"), key, headers

    async def send(self, method: str, url: str, seconds: float = SECONDS, **options: Any) -> Reply:
        """Follows no redirect, which could lead the key elsewhere."""
        async with (
            reaching(self.name, seconds, self._key),
            httpx.AsyncClient(headers=self._headers, timeout=None, verify=trust()) as http,
            http.stream(method, url, **options) as response,
        ):
            body = await read_at_most(response, MAX_REPLY_BYTES + 1)
        if len(body) > MAX_REPLY_BYTES:
            raise self.failure(f"sent more than {MAX_REPLY_BYTES >> 20} MB")
        next_page = response.links.get("next", {}).get("url")
        return Reply(response.status_code, response.headers, body, next_page)

    def decoded(self, reply: Reply, kind: type[T]) -> T:
        if reply.status != httpx.codes.OK:
            code = CODES.get(reply.status, Code.PROVIDER_ERROR)
            raise self.failure(f"answered {reply.status}", complaint_in(reply), code)
        try:
            return msgspec.json.decode(reply.body, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise self.failure("did not answer as its API does; check its `url`") from None

    def failure(self, what: str, said: str = "", code: Code = Code.PROVIDER_ERROR) -> CoveyError:
        own_words = f": {quoted(said, [self._key])}" if said else ""
        return CoveyError(code, f"{self.name} {what}{own_words}")


def complaint_in(reply: Reply) -> str:
    try:
        complaint = msgspec.json.decode(reply.body, type=_Complaint)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ""
    return complaint.error or complaint.message or ""


@cache
def trust() -> ssl.SSLContext:
    """Made once: reading the certificates takes longer than most requests."""
    return httpx.create_ssl_context()


@asynccontextmanager
async def reaching(name: str, seconds: float, key: str = "") -> AsyncIterator[None]:
    """One deadline for the whole exchange, since a server can drip bytes for ever."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise CoveyError(Code.TIMEOUT, f"{name} did not answer in {seconds:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        cause = quoted(str(error) or type(error).__name__, [key])
        raise CoveyError(Code.PROVIDER_ERROR, f"cannot reach {name}: {cause}") from None


async def read_at_most(response: httpx.Response, limit: int) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) >= limit:
            break
    return bytes(body[:limit])
