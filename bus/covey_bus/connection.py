"""One connection to NATS, and requests to JetStream that outlast a server's restart."""

import asyncio
import itertools
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import msgspec
import nats
import nats.errors
from nats.aio.client import Client as Nats
from nats.aio.msg import Msg
from nats.nuid import NUID

from covey_bus.address import Address
from covey_bus.replies import Replies
from covey_protocol.errors import Code, CoveyError

INBOX = "_INBOX"
ACK_DELAY_SECONDS = 0.02
FIRST_WRITE_ONLY = {"Nats-Expected-Last-Subject-Sequence": "0"}

NO_STREAM, NO_MESSAGE, ALREADY_WRITTEN = 10059, 10037, 10071
# Too few servers so far, JetStream unavailable, no leader yet, the server with a stream or a
# consumer is down, a racing write still in flight.
TRANSIENT = (10005, 10008, 10009, 10118, 10119, 10164)

# What asyncio says of the NATS library each time that a TLS connection drops.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received()" not in str(record.msg))


class JetStreamError(CoveyError):
    def __init__(self, number: int, description: str) -> None:
        super().__init__(Code.BUS_UNAVAILABLE, f"the bus refused a request: {description}")
        self.number = number


class _Unguessable(NUID):
    """The library counts its inboxes up, so whoever saw one could answer on the next."""

    def next(self) -> bytearray:
        return bytearray(secrets.token_hex(11), "ascii")


class _Client(Nats):
    def __init__(self) -> None:
        super().__init__()
        self._nuid = _Unguessable()

    async def _process_headers(self, headers: bytes | None) -> dict[str, str] | None:
        """Only a status is ever read, and the other headers take longer than the message does."""
        is_status = headers and headers.startswith(b"NATS/1.0 ")
        return await super()._process_headers(headers) if is_status else None


class Connection:
    def __init__(self, address: Address, patience: float) -> None:
        """A request fails once the bus has been silent for `patience` seconds."""
        self.address, self.patience = address, patience
        self.nats = _Client()
        self._replies = Replies(self.nats)
        self._on_reconnect: dict[int, Callable[[], None]] = {}
        self._numbers = itertools.count()
        self._last_error: Exception | None = None
        self._acks: list[str] = []
        self._acking: asyncio.Task[None] | None = None

    async def open(self) -> None:
        try:
            await self.nats.connect(
                self.address.servers,
                # Off for the first attempt, so that a bus that is down is reported at once.
                allow_reconnect=len(self.address.servers) > 1,
                max_reconnect_attempts=1,
                connect_timeout=3,
                # With other servers to turn to, a silent one is worth leaving soon.
                ping_interval=2 if len(self.address.servers) > 1 else 10,
                max_outstanding_pings=2,
                pending_size=32 << 20,
                error_cb=self._remember,
                reconnected_cb=self._reconnected,
                **self.address.options,
            )
        except (OSError, ValueError, nats.errors.Error) as error:
            cause = self._last_error or error
            reason = str(cause).removeprefix("nats: ") or "no answer"
            raise CoveyError(
                Code.BUS_UNAVAILABLE, f"cannot connect to the bus at {self.address}: {reason}"
            ) from None
        self.nats.options.update(
            allow_reconnect=True, max_reconnect_attempts=-1, reconnect_time_wait=0.2
        )

        await self._replies.open()

    @property
    def is_clustered(self) -> bool:
        return "cluster" in self.nats._server_info

    @property
    def server_version(self) -> tuple[int, int, int]:
        version = self.nats.connected_server_version
        return version.major, version.minor, version.patch

    async def close(self) -> None:
        if self._acking:
            await self._acking
        with suppress(OSError, nats.errors.Error):
            await self.nats.close()

    @contextmanager
    def on_reconnect(self, callback: Callable[[], None]) -> Iterator[None]:
        self._on_reconnect[number := next(self._numbers)] = callback
        try:
            yield
        finally:
            del self._on_reconnect[number]

    @asynccontextmanager
    async def subscribed(
        self, subject: str, deliver: Callable[[Msg], Awaitable[None]], group: str = ""
    ) -> AsyncIterator[None]:
        async def screened(message: Msg) -> None:
            # Any other reply subject would have us write in our name where the sender cannot,
            # or marks a stored message that someone had the server deliver here.
            if not message.reply or message.reply.startswith(INBOX):
                await deliver(message)

        try:
            subscription = await self.nats.subscribe(subject, group, screened)
        except nats.errors.ConnectionClosedError:
            raise self.unavailable() from None
        try:
            yield
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()

    async def send(
        self, subject: str, data: bytes, reply: str = "", headers: dict[str, str] | None = None
    ) -> None:
        """At most once: whoever needs the message must be able to do without it."""
        try:  # noqa: SIM105 (on the path of every step)
            await self.nats.publish(subject, data, reply, headers)
        except (nats.errors.OutboundBufferLimitError, nats.errors.ConnectionClosedError):
            pass

    def ack_soon(self, lease: str) -> None:
        """Acks go out together, so that the server is not woken for each between two steps."""
        if not self._acks:
            self._acking = asyncio.create_task(self._send_acks())
        self._acks.append(lease)

    async def ask(
        self, subject: str, data: bytes = b"", headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        """JetStream's answer. The request may be sent more than once."""
        deadline, pause = time.monotonic() + self.patience, 0.01
        while True:
            try:
                reply = await self._replies.request(subject, data, headers)
                answer: dict[str, Any] = msgspec.json.decode(reply)
                if "error" not in answer:
                    return answer
                problem = answer["error"]
                if problem.get("err_code") not in TRANSIENT:
                    raise JetStreamError(problem.get("err_code", 0), problem.get("description", ""))
            except nats.errors.Error:
                if self.nats.is_closed:
                    raise self.unavailable() from None
            if time.monotonic() > deadline:
                raise self.unavailable()
            await asyncio.sleep(pause := min(pause * 2, 0.25))

    async def write_once(self, subject: str, data: bytes) -> bool:
        """False if the subject was written before, by anyone or by an earlier try."""
        try:
            await self.ask(subject, data, FIRST_WRITE_ONLY)
        except JetStreamError as error:
            if error.number != ALREADY_WRITTEN:
                raise
            return False
        return True

    async def api(self, name: str, request: Any = None) -> dict[str, Any]:
        return await self.ask(f"$JS.API.{name}", msgspec.json.encode(request) if request else b"")

    def unavailable(self) -> CoveyError:
        denied = "permissions violation" in str(self._last_error).lower()
        reason = str(self._last_error).removeprefix("nats: ") if denied else "it does not answer"
        if not denied and self.nats.is_connected:
            reason = "JetStream does not answer; is it enabled, and is a coordinator running?"
        return CoveyError(Code.BUS_UNAVAILABLE, f"cannot use the bus at {self.address}: {reason}")

    async def _send_acks(self) -> None:
        await asyncio.sleep(ACK_DELAY_SECONDS)
        leases, self._acks = self._acks, []
        for lease in leases:
            await self.send(lease, b"")

    async def _remember(self, error: Exception) -> None:
        self._last_error = error

    async def _reconnected(self) -> None:
        for callback in list(self._on_reconnect.values()):
            callback()
