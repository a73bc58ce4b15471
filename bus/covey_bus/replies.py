"""Matches replies to requests. One timer serves all, since one each costs more than a request."""

import asyncio
import itertools
import time
from contextlib import suppress

import nats.errors
from nats.aio.client import Client as Nats
from nats.aio.msg import Msg

TIMEOUT_SECONDS = 3.0


class Replies:
    def __init__(self, client: Nats) -> None:
        self._client, self._inbox = client, ""
        self._numbers = itertools.count()
        self._awaited: dict[str, tuple[float, asyncio.Future[bytes]]] = {}
        self._timer: asyncio.TimerHandle | None = None

    async def open(self) -> None:
        self._inbox = self._client.new_inbox()
        await self._client.subscribe(f"{self._inbox}.*", cb=self._receive)

    async def request(self, subject: str, data: bytes, headers: dict[str, str] | None) -> bytes:
        loop, inbox = asyncio.get_running_loop(), f"{self._inbox}.{next(self._numbers)}"
        reply: asyncio.Future[bytes] = loop.create_future()
        self._awaited[inbox] = time.monotonic() + TIMEOUT_SECONDS, reply
        self._timer = self._timer or loop.call_later(TIMEOUT_SECONDS, self._expire)
        try:
            await self._client.publish(subject, data, inbox, headers)
            if answer := await reply:
                return answer
            raise nats.errors.NoRespondersError
        finally:
            del self._awaited[inbox]

    async def _receive(self, message: Msg) -> None:
        if (awaited := self._awaited.get(message.subject)) and not awaited[1].done():
            awaited[1].set_result(message.data)

    def _expire(self) -> None:
        self._timer, now = None, time.monotonic()
        for deadline, reply in self._awaited.values():
            if deadline > now:
                self._timer = asyncio.get_running_loop().call_later(deadline - now, self._expire)
                return
            if not reply.done():
                reply.set_result(b"")


class Mailbox:
    """An inbox for many replies. The library's `next_msg` starts two tasks for each."""

    def __init__(self, client: Nats) -> None:
        self._client, self.subject = client, client.new_inbox()
        self._messages: asyncio.Queue[Msg] = asyncio.Queue()

    async def __aenter__(self) -> "Mailbox":
        self._subscription = await self._client.subscribe(self.subject, cb=self._messages.put)
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(nats.errors.Error):
            await self._subscription.unsubscribe()

    async def next(self, seconds: float) -> Msg:
        if not self._messages.empty():
            return self._messages.get_nowait()
        async with asyncio.timeout(seconds):
            return await self._messages.get()
