"""Gets a turn from a role's model: with retries, and from the fallback while a provider is down."""

import asyncio
import random
import time
from typing import TYPE_CHECKING

import msgspec

from covey_agents.models.conversation import Prompt, Turn
from covey_agents.models.failures import Cause, ProviderFailure
from covey_agents.models.listener import Show
from covey_agents.models.profile import Endpoint, Profile
from covey_protocol.errors import Code, CoveyError

if TYPE_CHECKING:
    from covey_agents.models.connection import Connection

PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0)
UNREACHABLE_RETRIES = 2
RETRIES_BEFORE_FALLBACK = 1
LONGEST_WAIT = 120
LONGEST_WAIT_BEFORE_FALLBACK = 10
DOWN_SECONDS = 60
"""How long the fallback stands in before the model is tried again."""
DOWN = (Cause.PASSING, Cause.UNREACHABLE, Cause.SILENT)


class Gateway:
    def __init__(self) -> None:
        self._connections: dict[Endpoint, Connection] = {}
        self._opening: dict[Endpoint, asyncio.Lock] = {}
        self._importing = asyncio.Lock()
        self._down_until: dict[Endpoint, float] = {}

    async def connect(self, endpoint: Endpoint) -> "Connection":
        async with self._opening.setdefault(endpoint, asyncio.Lock()):
            if endpoint not in self._connections:
                async with self._importing:  # two threads importing one package can deadlock
                    connection = await asyncio.to_thread(_open, endpoint)
                await connection.discover()
                self._connections[endpoint] = connection
            return self._connections[endpoint]

    async def close(self) -> None:
        """Forgets what was learnt of each server too, as it may be restarted with other options."""
        connections, self._connections = self._connections, {}
        for connection in connections.values():
            await connection.close()

    async def ask(
        self,
        profile: Profile,
        role: str,
        prompt: Prompt,
        show: Show,
        output_limit: int | None = None,
    ) -> Turn:
        endpoint = profile.endpoint(role)
        fallback = profile.fallback_for(endpoint)
        alone = fallback == endpoint
        if alone or time.monotonic() >= self._down_until.get(endpoint, 0):
            try:
                return await self._persist(endpoint, prompt, show, output_limit, alone)
            except ProviderFailure as failure:
                if alone or failure.cause not in DOWN:
                    raise failure.error(endpoint) from None
                self._down_until[endpoint] = time.monotonic() + DOWN_SECONDS
                show(f"{failure.error(endpoint)}; asking {fallback!r}", "status")
        try:
            turn = await self._persist(fallback, prompt, show, output_limit, True)
        except ProviderFailure as failure:
            raise failure.error(fallback) from None
        note = f"{fallback!r} stood in for {endpoint!r}, which was down"
        return msgspec.structs.replace(turn, notes=[note, *turn.notes])

    async def _persist(
        self,
        endpoint: Endpoint,
        prompt: Prompt,
        show: Show,
        output_limit: int | None,
        last_resort: bool,
    ) -> Turn:
        connection, retries = await self.connect(endpoint), 0
        while True:
            try:
                turn = await connection.ask(prompt, show, output_limit)
            except ProviderFailure as failure:
                pause = _pause(failure, retries, last_resort)
                if pause is None:
                    raise
                show(f"{endpoint!r} did not answer; trying again in {pause:.1f} s", "status")
                await asyncio.sleep(pause)
                retries += 1
            else:
                return msgspec.structs.replace(turn, retries=retries)


def _pause(failure: ProviderFailure, retries: int, last_resort: bool) -> float | None:
    """How long to wait before another try; None to give up."""
    allowed = {Cause.PASSING: len(PAUSES), Cause.UNREACHABLE: UNREACHABLE_RETRIES}
    limit = allowed.get(failure.cause, 0)
    if retries >= (limit if last_resort else min(limit, RETRIES_BEFORE_FALLBACK)):
        return None
    if failure.retry_after is None:
        return PAUSES[retries] * random.uniform(0.8, 1.2)
    if failure.retry_after > (LONGEST_WAIT if last_resort else LONGEST_WAIT_BEFORE_FALLBACK):
        failure.detail = f"it asks to wait {failure.retry_after:.0f} s; {failure.detail}"
        return None
    return failure.retry_after


def _open(endpoint: Endpoint) -> "Connection":
    from covey_agents.models.connection import Connection

    try:
        return Connection(endpoint)
    except (ImportError, OSError, ValueError) as error:
        # The error's own text may quote a proxy's password.
        raise CoveyError(
            Code.INVALID_CONFIG,
            f"cannot set up {endpoint!r} ({type(error).__name__}): "
            "check its base URL, the proxy variables and SSL_CERT_FILE",
        ) from error
