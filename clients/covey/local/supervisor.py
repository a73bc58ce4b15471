"""Keeps the local server and agents running, sizes them to the work, and exits when idle."""

import asyncio
import fcntl
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from covey.local import scaling
from covey.local.files import StackFiles, current_build, locked
from covey.local.processes import ask_to_end, end_all, id_of, is_alive, process_of, spawn
from covey.local.server import start_server
from covey_agents.config.load import load_settings
from covey_agents.config.mcp import ROLE_PREFIX
from covey_bus.bus import Bus
from covey_bus.layout import GOALS_QUEUE, ensure_layout, lane_queue
from covey_protocol.capability import BUILT_IN_ROLES, AgentCard
from covey_protocol.errors import CoveyError

WATCH_SECONDS = 0.2
SURVEY_SECONDS = 2.0
LONGEST_RESTART_SECONDS = 10.0
HEALTHY_SECONDS = 10.0


class Supervisor:
    def __init__(self, files: StackFiles) -> None:
        self._files, self._record = files, files.read()
        settings = load_settings()
        self._idle_seconds = settings.bus.idle_seconds
        roles = [*BUILT_IN_ROLES, *(ROLE_PREFIX + name for name in settings.mcp)]
        self._server = process_of(self._record.server)
        self._agents: dict[str, list[psutil.Process]] = {role: [] for role in roles}
        # Agents that are finishing their calls. At first, those of the supervisor before this one.
        self._leaving = [p for p in map(process_of, self._record.agents) if p is not None]
        self._crashes = dict.fromkeys(roles, 0)
        self._restart_at = dict.fromkeys(roles, 0.0)
        self._queued: set[str] = set()
        self._replaced: set[str] = set()
        self._weighed = False
        self._busy_at = time.time()
        self._ending: signal.Signals | None = None

    def take_over(self) -> None:
        self._record.ready = False
        self._record.build, self._record.python = current_build(), sys.executable
        self._save()

    async def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._end_by, number)
        try:
            for process in self._leaving:
                ask_to_end(process)
            self._revive()
            async with Bus(self._record.address, "supervisor", patience=1) as bus:
                surveying = asyncio.create_task(self._survey(bus))
                while self._ending is None and self._files.supervisor_lock.exists():
                    await asyncio.sleep(WATCH_SECONDS)
                    for role, pid in self._revive():
                        await self._withdraw(bus, role, pid)
                surveying.cancel()
        finally:
            if self._ending != signal.SIGHUP:
                self._shut_down()

    def _end_by(self, reason: signal.Signals) -> None:
        self._ending = self._ending or reason

    def _shut_down(self) -> None:
        end_all([*self._everyone()])
        end_all([self._server])

    def _everyone(self) -> list[psutil.Process]:
        return [*self._leaving, *(agent for agents in self._agents.values() for agent in agents)]

    def _save(self) -> None:
        self._record.supervisor = id_of(psutil.Process())
        self._record.server = id_of(self._server) if self._server else None
        self._record.agents = [id_of(agent) for agent in self._everyone()]
        self._files.write(self._record)

    def _revive(self) -> list[tuple[str, int]]:
        """Starts whatever is missing, and returns the agents that were found dead."""
        if self._server is None or not is_alive(self._server):
            self._server = start_server(self._files, self._record)
            self._save()
        self._leaving = list(filter(is_alive, self._leaving))
        dead = []
        for role, agents in self._agents.items():
            for agent in [agent for agent in agents if not is_alive(agent)]:
                agents.remove(agent)
                dead.append((role, agent.pid))
                young = time.time() - agent.create_time() < HEALTHY_SECONDS
                self._crashes[role] = self._crashes[role] + 1 if young else 1
                pause = min(0.1 * (2 ** min(self._crashes[role], 10) - 2), LONGEST_RESTART_SECONDS)
                self._restart_at[role] = time.time() + pause
            # MCP servers wait for the rest, so as not to slow the first command.
            may_start = role in BUILT_IN_ROLES or self._record.ready
            if may_start and not agents and time.time() >= self._restart_at[role]:
                self._add(role)
        return dead

    def _add(self, role: str) -> None:
        server = role.removeprefix(ROLE_PREFIX)
        words = ["agent", role] if role in BUILT_IN_ROLES else ["mcp", "--join", server]
        command = [sys.executable, "-P", "-m", "covey", *words, "--supervised"]
        self._agents[role].append(spawn(command, self._files.log_of(role)))
        self._save()

    async def _withdraw(self, bus: Bus, role: str, pid: int) -> None:
        with suppress(CoveyError):
            for card in (await bus.registry.directory(max_age=0)).agents:
                if (card.role, card.pid) == (role, pid):
                    await bus.registry.withdraw(role, card.id)

    async def _survey(self, bus: Bus) -> None:
        while True:
            with suppress(CoveyError, psutil.Error):
                if not self._record.ready:
                    await self._await_agents(bus)
                await self._adjust(bus)
            await asyncio.sleep(SURVEY_SECONDS)

    async def _await_agents(self, bus: Bus) -> None:
        """A role that cannot start does not hold up the others: `covey doctor` reports it."""
        await ensure_layout(bus.connection)
        while True:
            cards = await self._cards(bus)
            if all(cards[role] or self._crashes[role] for role in BUILT_IN_ROLES):
                break
            await asyncio.sleep(0.1)
        self._record.ready = True
        self._save()

    async def _cards(self, bus: Bus) -> dict[str, list[AgentCard]]:
        live = await bus.registry.cards()
        return {
            role: [card for card in live if card.pid in {agent.pid for agent in agents}]
            for role, agents in self._agents.items()
        }

    async def _adjust(self, bus: Bus) -> None:
        has_goals = any(await bus.backlog(GOALS_QUEUE))
        everyone: list[AgentCard] = []
        for role, cards in (await self._cards(bus)).items():
            if cards and len(cards) == len(self._agents[role]):
                await self._resize(bus, role, cards, has_goals)
            everyone += cards
        if has_goals:
            self._busy_at = time.time()
            return
        self._slim_down(everyone)
        # Held to the end: a command that comes now waits, and then starts a new stack.
        with locked(self._files.users_lock, fcntl.LOCK_EX | fcntl.LOCK_NB) as unused:
            last_use = max(self._busy_at, self._files.users_lock.stat().st_mtime)
            if not unused:
                self._busy_at = time.time()
            elif time.time() - last_use > self._idle_seconds:
                self._record.ready, self._record.build = False, ""
                self._save()
                self._shut_down()
                os._exit(0)

    async def _resize(self, bus: Bus, role: str, cards: list[AgentCard], has_goals: bool) -> None:
        lanes = cards[0].lanes if has_goals else {}
        waiting = sum([(await bus.backlog(lane_queue(role, lane))).waiting for lane in lanes])
        replaced = next((card for card in cards if card.id in self._replaced), None)
        # Only a queue that is still there at the next look is worth a process.
        if role in self._queued and scaling.needs_another(role, len(cards), waiting):
            self._add(role)
        elif len(cards) > 1 and (card := replaced or scaling.surplus(cards)):
            self._replaced.discard(card.id)
            self._agents[role].remove(process := self._process_of(card))
            self._leaving.append(process)
            ask_to_end(process)
        self._queued = self._queued | {role} if waiting else self._queued - {role}

    def _slim_down(self, cards: list[AgentCard]) -> None:
        """An agent leaves only once its successor has joined."""
        self._replaced &= {card.id for card in cards}
        resting = all(card.idle_seconds >= scaling.REST_SECONDS for card in cards)
        if self._replaced or self._leaving or not resting:
            self._weighed = False
        elif not self._weighed:
            processes = list(map(self._process_of, cards))
            loads = [
                scaling.Load(card, process.memory_info().rss, bool(process.children()))
                for card, process in zip(cards, processes, strict=True)
            ]
            others = sum(p.memory_info().rss for p in (psutil.Process(), self._server) if p)
            for card in scaling.overgrown(loads, others):
                self._replaced.add(card.id)
                self._add(card.role)
            self._weighed = not any(load.has_children for load in loads)

    def _process_of(self, card: AgentCard) -> psutil.Process:
        for agent in self._agents[card.role]:
            if agent.pid == card.pid:
                return agent
        raise psutil.NoSuchProcess(card.pid)


def main(home: Path) -> None:
    os.umask(0o077)  # Its files hold the secret of the bus.
    files = StackFiles(home)
    told, tell = os.pipe()
    if os.fork():
        os.close(tell)
        os._exit(0 if os.read(told, 1) else 1)
    try:
        with locked(files.supervisor_lock, fcntl.LOCK_EX):
            supervisor = Supervisor(files)
            supervisor.take_over()
            os.write(tell, b"1")
            asyncio.run(supervisor.run())
    except CoveyError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
