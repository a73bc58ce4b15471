"""Fetches one page as text. It connects only to an address that it has checked, at every hop."""

import asyncio
import re
import socket
from collections.abc import Collection
from contextlib import aclosing

import httpx
from msgspec import Struct

from covey_agents.search.sources.addresses import is_public
from covey_agents.search.sources.marking import quoted, untrusted
from covey_agents.search.sources.markup import as_markdown
from covey_agents.search.sources.service import SECONDS, reaching, read_at_most, trust
from covey_protocol.errors import Code, CoveyError

MAX_PAGE_BYTES = 2 << 20
MOST_REDIRECTS = 5
CONNECT_SECONDS = 5
PORTS = {"http": 80, "https": 443}
HOST = re.compile(rb"[\w.:-]+")
TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml|javascript|(x-)?yaml|toml|x-sh)")
HEADERS = {"User-Agent": "covey", "Accept": "text/*, */*;q=0.5", "Accept-Encoding": "gzip"}


class Page(Struct, frozen=True):
    url: str
    """Where the redirects ended."""
    text: str
    truncated: bool


async def fetch(written: str, private_hosts: Collection[str]) -> Page:
    url = _checked(written.strip())
    async with reaching(url.host, SECONDS):
        for _ in range(MOST_REDIRECTS + 1):
            addresses = await _addresses_of(url, private_hosts)
            # A bare transport: a proxy would look the name up again, and a client keeps cookies.
            async with (
                httpx.AsyncHTTPTransport(verify=trust()) as transport,
                aclosing(await _get(transport, url, addresses)) as response,
            ):
                if not response.has_redirect_location:
                    return await _page(url, response)
                url = _checked(response.headers["location"], url)
    raise CoveyError(Code.PROVIDER_ERROR, f"the URL redirects more than {MOST_REDIRECTS} times")


def _checked(written: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(written) if base else httpx.URL(written)
        named = url.scheme in PORTS and HOST.fullmatch(url.raw_host)
        usable = named and not url.userinfo and 0 < _port(url) < 1 << 16
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        what = "a redirect leads to no" if base else "give an"
        raise CoveyError(Code.INVALID_ARGUMENTS, f"{what} http or https URL without a password")
    return url


def _port(url: httpx.URL) -> int:
    return PORTS[url.scheme] if url.port is None else url.port


async def _addresses_of(url: httpx.URL, private_hosts: Collection[str]) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(
        url.raw_host.decode(), _port(url), type=socket.SOCK_STREAM
    )
    addresses = list(dict.fromkeys(str(address[0]) for *_, address in found))
    named = {url.host, f"{url.host}:{_port(url)}", url.netloc.decode()}
    if not all(map(is_public, addresses)) and named.isdisjoint(map(str.lower, private_hosts)):
        raise CoveyError(
            Code.DENIED,
            f"{url.host} has a private address; only sources.fetch.private_hosts can allow that",
        )
    return addresses


async def _get(
    transport: httpx.AsyncHTTPTransport, url: httpx.URL, addresses: list[str]
) -> httpx.Response:
    """The name goes in `Host` and to TLS, which checks the certificate against it."""
    request = httpx.Request(
        "GET",
        url.copy_with(host=addresses[0]),
        headers=HEADERS | {"Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": CONNECT_SECONDS}},
    )
    try:
        return await transport.handle_async_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return await _get(transport, url, addresses[1:])


async def _page(url: httpx.URL, response: httpx.Response) -> Page:
    if not response.is_success:
        code = Code.NOT_FOUND if response.status_code in (404, 410) else Code.PROVIDER_ERROR
        raise CoveyError(code, f"{url.host} answered {response.status_code}")
    kind = response.headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
    if not TEXT_TYPES.fullmatch(kind):
        raise CoveyError(Code.PROVIDER_ERROR, f"the page is not text: {quoted(kind)}")
    # One chunk of anything denser could unpack to gigabytes before the limit is looked at.
    if response.headers.get("content-encoding", "gzip").lower() not in ("gzip", "identity"):
        raise CoveyError(Code.PROVIDER_ERROR, "the page is compressed in a way we did not offer")
    body = await read_at_most(response, MAX_PAGE_BYTES + 1)
    try:
        text = body[:MAX_PAGE_BYTES].decode(response.encoding or "utf-8", errors="replace")
    except LookupError:
        raise CoveyError(Code.PROVIDER_ERROR, "the page's charset is not one for text") from None
    if "html" in kind:
        text = await as_markdown(text)
    truncated = len(body) > MAX_PAGE_BYTES
    cut = f"\nOnly the first {MAX_PAGE_BYTES >> 20} MB were read." if truncated else ""
    return Page(str(url), untrusted(text.removeprefix("\ufeff").strip()) + cut, truncated)
