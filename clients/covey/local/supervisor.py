"""The process that keeps the local stack running, and ends it when nobody uses it."""

import asyncio
import fcntl
import os
import runpy
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from covey.local.crew import Crew, arguments_of
from covey.local.files import StackFiles, locked
from covey.local.scaling import Scaler, cards_by_role
from covey_agents.config.load import load_settings
from covey_bus.bus import Bus
from covey_bus.layout import GOALS_QUEUE, ensure_layout
from covey_protocol.capability import BUILT_IN_ROLES
from covey_protocol.errors import CoveyError

JOIN_SECONDS = 0.03
WATCH_SECONDS = 1.0
SURVEY_SECONDS = 2.0
SHUT_DOWN, HAND_OVER = signal.SIGTERM, signal.SIGHUP


class Supervisor:
    def __init__(self, files: StackFiles) -> None:
        settings = load_settings()
        self._files, self._idle_seconds = files, settings.bus.idle_seconds
        self._busy_at = time.time()
        self._ending: int | None = None
        self._news = asyncio.Event()
        for number in (SHUT_DOWN, HAND_OVER):
            signal.signal(number, self._end_by)
        self.crew = Crew(files, settings)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (SHUT_DOWN, HAND_OVER):
            loop.add_signal_handler(number, self._end_by, number)
        loop.add_signal_handler(signal.SIGCHLD, self._news.set)
        try:
            async with Bus(self.crew.record.address, "supervisor", patience=1) as bus:
                surveying = asyncio.create_task(self._survey(bus))
                await self._watch(bus)
                surveying.cancel()
        finally:
            if self._ending != HAND_OVER:
                self.crew.shut_down()

    def _end_by(self, number: int, *_: object) -> None:
        self._ending = self._ending or number
        self._news.set()

    async def _watch(self, bus: Bus) -> None:
        """Until it is told to end, or its folder is deleted."""
        while self._ending is None and self._files.supervisor_lock.exists():
            self._news.clear()
            for role, pid in self.crew.revive():
                await _withdraw(bus, role, pid)
            with suppress(TimeoutError):
                async with asyncio.timeout(WATCH_SECONDS):
                    await self._news.wait()

    async def _survey(self, bus: Bus) -> None:
        scaler = Scaler(bus, self.crew, self._idle_seconds)
        while True:
            with suppress(CoveyError, OSError, psutil.Error):
                self.crew.mend_record()
                if not self.crew.record.ready:
                    await self._await_agents(bus)
                if has_goals := any(await bus.backlog(GOALS_QUEUE)):
                    self._busy_at = time.time()
                else:
                    self._exit_if_unused()
                await scaler.adjust(has_goals)
            await asyncio.sleep(SURVEY_SECONDS)

    async def _await_agents(self, bus: Bus) -> None:
        """A role that cannot start does not hold up the others: `covey doctor` reports it."""
        await ensure_layout(bus.connection)
        while True:
            cards = await cards_by_role(bus, self.crew)
            if all(cards[role] or self.crew.crashes[role] for role in BUILT_IN_ROLES):
                break
            await asyncio.sleep(JOIN_SECONDS)
        self.crew.set_ready(True)
        self._news.set()

    def _exit_if_unused(self) -> None:
        # Held to the end: a command that comes now waits, and then starts a new stack.
        with locked(self._files.users_lock, fcntl.LOCK_EX | fcntl.LOCK_NB) as unused:
            last_use = max(self._busy_at, self._files.users_lock.stat().st_mtime)
            if not unused:
                self._busy_at = time.time()
            elif time.time() - last_use > self._idle_seconds:
                self.crew.record.build = ""
                self.crew.set_ready(False)
                self.crew.shut_down()
                os._exit(0)


async def _withdraw(bus: Bus, role: str, pid: int) -> None:
    """A dead agent's card would otherwise last for some seconds."""
    with suppress(CoveyError):
        for card in await bus.registry.cards():
            if (card.role, card.pid) == (role, pid):
                await bus.registry.withdraw(role, card.id)


def main(home: Path) -> None:
    os.umask(0o022)  # Not the first shell's, which would decide the modes of checked-out files.
    files = StackFiles(home)
    told, tell = os.pipe()
    if os.fork():
        # The command that started this waits only until the supervisor has taken over.
        os.close(tell)
        os._exit(0 if os.read(told, 1) else 1)
    try:
        with locked(files.supervisor_lock, fcntl.LOCK_EX):
            supervisor = Supervisor(files)
            os.write(tell, b"1")
            os.close(tell)
            os.close(told)
            if (role := supervisor.crew.start()) is None:
                return asyncio.run(supervisor.run())
    except CoveyError as error:
        sys.exit(str(error))
    # Only a forked agent gets here, having closed its copy of the lock.
    sys.argv[1:] = arguments_of(role)
    runpy.run_module("covey", run_name="__main__")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
