"""Who may talk to the server, and what a browser may do with its replies."""

import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from covey.web.replies import FORBIDDEN_HOST, FORBIDDEN_ORIGIN, UNAUTHORIZED, error_reply
from covey_protocol.errors import Code, CoveyError

TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,512}")
AUTHORITY = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d{1,5})?")
LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
HEALTH = "/healthz"

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    # With these, the page cannot turn a string into markup even by mistake.
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class Access:
    token: str
    address: str
    """Where the server listens."""
    names: frozenset[str]
    """What else it is called, as by a proxy."""

    def __post_init__(self) -> None:
        if not TOKEN.fullmatch(self.token):
            raise CoveyError(
                Code.INVALID_INPUT, "the token must be 16 to 512 letters, digits or . _ ~ + / = -"
            )

    def check(self, path: str, headers: Headers) -> None:
        authority = headers.get("host", "").lower()
        if (host := _host_of(authority)) not in LOOPBACK | self.names | {self.address}:
            raise CoveyError(
                FORBIDDEN_HOST,
                f"this server is not called {host or authority[:80]!r}: see --allow-host",
            )
        if "origin" in headers and not self._is_own(headers["origin"].lower(), authority):
            raise CoveyError(FORBIDDEN_ORIGIN, "pages of other sites may not use this server")
        if is_api(path) and not self._is_token(headers.get("authorization", "")):
            raise CoveyError(
                UNAUTHORIZED, "the token is missing or wrong: send `Authorization: Bearer TOKEN`"
            )

    def _is_own(self, origin: str, authority: str) -> bool:
        scheme, _, place = origin.partition("://")
        # A proxy may have rewritten Host.
        return place == authority or (scheme == "https" and _host_of(place) in self.names)

    def _is_token(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        matches = secrets.compare_digest(given.strip().encode(), self.token.encode())
        return matches and scheme.lower() == "bearer"


class Guard:
    """Middleware. No cookie is used: a browser would send it to every port of the host."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caching = "no-store" if is_api(scope["path"]) else "no-cache"

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS | {"Cache-Control": caching})
            await send(message)

        app = self._app
        try:
            # A probe comes by whatever address the machine has.
            if scope["path"] != HEALTH:
                self._access.check(scope["path"], Headers(scope=scope))
        except CoveyError as error:
            app = error_reply(error)
        await app(scope, receive, send_guarded)


def is_api(path: str) -> bool:
    return path.startswith("/api/")


def host_name(text: str) -> str:
    """The host in a name, a `name:port` or an address such as https://name/."""
    authority = text.strip().lower().split("://")[-1].partition("/")[0]
    if host := _host_of(authority) or _host_of(f"[{authority}]"):
        return host
    raise CoveyError(Code.INVALID_INPUT, f"{text!r} is not a host name")


def _host_of(authority: str) -> str | None:
    found = AUTHORITY.fullmatch(authority)
    return found["ipv6"] or found["name"] if found else None
