"""A lane's limit on how many handlers work at once."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Slots:
    def __init__(self, size: int) -> None:
        self.size, self.busy = size, 0
        self.on_free: Callable[[], None] = lambda: None
        self._waiting: deque[asyncio.Future[None]] = deque()

    def room(self) -> int:
        return self.size - self.busy - len(self._waiting)

    def claim(self) -> asyncio.Future[None]:
        """Done once the slot is the claimant's. It counts as taken from now on."""
        claim: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if self.busy < self.size:
            self.busy += 1
            claim.set_result(None)
        else:
            self._waiting.append(claim)
        return claim

    def release(self, claim: asyncio.Future[None]) -> None:
        if not claim.done():
            self._waiting.remove(claim)
            claim.set_result(None)
        elif self._waiting:
            self._waiting.popleft().set_result(None)
        else:
            self.busy -= 1
        self.on_free()


class Seat:
    """One call's hold on a slot. It lets go while the call only waits, so calls can nest."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._claim: asyncio.Future[None] | None = slots.claim()
        self._waits = 0
        self._left = False

    async def taken(self) -> None:
        if self._claim is not None and not self._claim.done():
            await asyncio.shield(self._claim)

    def leave(self) -> None:
        self._left = True
        self._release()

    @asynccontextmanager
    async def vacated(self) -> AsyncIterator[None]:
        self._waits += 1
        self._release()
        try:
            yield
        finally:
            self._waits -= 1
            if not self._waits and not self._left:
                self._claim = self._slots.claim()
        await self.taken()

    def _release(self) -> None:
        if self._claim is not None:
            claim, self._claim = self._claim, None
            self._slots.release(claim)
