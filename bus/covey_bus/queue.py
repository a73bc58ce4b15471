"""A durable queue over the log, shared by all who serve it. An unacked message is a lease."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import nats.errors
from nats.aio.msg import Msg

from covey_bus.connection import Connection
from covey_bus.cursor import delivery_of
from covey_bus.layout import ACK_WAIT_SECONDS, LOG

# The server forgets standing requests when it restarts or its leader changes, and may not say so.
RENEW_SECONDS = 3.0
EXPIRES_NANOSECONDS = 10 * 10**9


class Delivery:
    def __init__(self, connection: Connection, message: Msg) -> None:
        self._connection = connection
        self.subject, self.data, self.lease = message.subject, message.data, message.reply
        self.count, self.sequence, _, self.stored_at = delivery_of(message)

    def ack(self) -> None:
        self._connection.ack_soon(self.lease)

    async def give_back(self, delay: float = 0) -> None:
        wait = b' {"delay":%d}' % (delay * 1e9) if delay else b""
        await self._connection.send(self.lease, b"-NAK" + wait)


class Queue:
    """Takes a message only when there is room for it: one that waits here would run twice."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        subject: str,
        room: Callable[[], int],
        take: Callable[[Delivery], None],
    ) -> None:
        self._connection, self._name, self._subject = connection, name, subject
        self._room, self._take = room, take
        self._requested = 0
        self._inbox = ""
        self._stale = False
        self._wake = asyncio.Event()

    async def create(self) -> None:
        config = {
            "durable_name": self._name,
            "filter_subject": self._subject,
            "ack_policy": "explicit",
            "ack_wait": ACK_WAIT_SECONDS * 10**9,
            "max_ack_pending": -1,
            "max_waiting": 100_000,
        }
        request = {"stream_name": LOG, "config": config}
        await self._connection.api(f"CONSUMER.DURABLE.CREATE.{LOG}.{self._name}", request)

    def poke(self) -> None:
        """There may be more room now."""
        if self._wanted():
            self._wake.set()

    async def serve(self) -> None:
        client = self._connection.nats
        with self._connection.on_reconnect(self._renew):
            while True:
                self._inbox, self._requested, self._stale = client.new_inbox(), 0, False
                subscription = await client.subscribe(self._inbox, cb=self._receive)
                timer = asyncio.get_running_loop().call_later(RENEW_SECONDS, self._renew)
                try:
                    await self._pull_until_stale()
                finally:
                    timer.cancel()
                    # Draining hands over what is already on its way here.
                    with suppress(nats.errors.Error, TimeoutError):
                        await asyncio.wait_for(subscription.drain(), RENEW_SECONDS)  # type: ignore[no-untyped-call]

    async def _pull_until_stale(self) -> None:
        next_message = f"$JS.API.CONSUMER.MSG.NEXT.{LOG}.{self._name}"
        while not self._stale:
            self._wake.clear()
            if wanted := self._wanted():
                self._requested += wanted
                request = b'{"batch":%d,"expires":%d}' % (wanted, EXPIRES_NANOSECONDS)
                await self._connection.send(next_message, request, self._inbox)
            await self._wake.wait()

    def _wanted(self) -> int:
        """While plenty is still asked for, topping up can wait and go as one request."""
        wanted = self._room() - self._requested
        return wanted if wanted > max(0, self._requested // 2) else 0

    def _renew(self) -> None:
        self._stale = True
        self._wake.set()

    async def _receive(self, message: Msg) -> None:
        if message.reply:
            self._requested -= 1
            self._take(Delivery(self._connection, message))
        else:
            # A status: the request was dropped. The pause keeps a missing consumer from spinning.
            asyncio.get_running_loop().call_later(0.2, self._renew)
