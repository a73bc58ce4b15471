"""The processes of the local stack: started, counted, restarted after a crash, and ended."""

import gc
import sys
import time
from importlib import import_module

import psutil

from covey.local.files import StackFiles, current_build
from covey.local.processes import ask_to_end, end_all, fork, id_of, is_alive, process_of, spawn
from covey.local.server import start_server
from covey_agents.config.mcp import ROLE_PREFIX
from covey_agents.config.settings import Settings
from covey_protocol.capability import BUILT_IN_ROLES

LONGEST_RESTART_SECONDS = 10.0
HEALTHY_SECONDS = 10.0
# What every built-in agent loads. None of it may start a thread, which a fork would lose.
COMMON_MODULES = (
    "covey.agent",
    "covey.cli.commands.agent",
    "covey_agents.workspace.trees",
    "pydantic.json_schema",
)


def arguments_of(role: str) -> list[str]:
    """For the `covey` command."""
    if role in BUILT_IN_ROLES:
        return ["agent", role, "--supervised"]
    return ["mcp", "--join", role.removeprefix(ROLE_PREFIX), "--supervised"]


class Crew:
    def __init__(self, files: StackFiles, settings: Settings) -> None:
        """Takes over whatever the supervisor before this one left running."""
        self._files, self.record = files, files.read()
        roles = [*BUILT_IN_ROLES, *(ROLE_PREFIX + name for name in settings.mcp)]
        self.server = process_of(self.record.server)
        self.agents: dict[str, list[psutil.Process]] = {role: [] for role in roles}
        self.leaving = [agent for agent in map(process_of, self.record.agents) if agent]
        """Agents that are finishing their calls."""
        self.crashes = dict.fromkeys(roles, 0)
        self._restart_at = dict.fromkeys(roles, 0.0)
        self.record.build, self.record.python = current_build(), sys.executable
        self.set_ready(False)

    def start(self) -> str | None:
        """Forks an agent of each role. Returns its role in each of them, and None here.

        Six new interpreters would spend two thirds of their start loading the same modules.
        """
        for old in self.leaving:
            ask_to_end(old)
        self._revive_server()
        if sys.platform != "linux":  # macOS's own libraries do not survive a fork.
            return None
        for name in COMMON_MODULES:
            import_module(name)
        gc.freeze()  # Or each agent's collector would copy the pages that they share.
        for role in BUILT_IN_ROLES:
            if (agent := fork(f"covey-{role}", self._files.log_of(role))) is None:
                return role
            self._enlist(role, agent)
        return None

    def revive(self) -> list[tuple[str, int]]:
        """Starts whatever is missing. Returns the role and pid of each agent found dead."""
        self._revive_server()
        self.leaving = list(filter(is_alive, self.leaving))
        dead = []
        for role, agents in self.agents.items():
            for agent in [agent for agent in agents if not is_alive(agent)]:
                self._bury(role, agent)
                dead.append((role, agent.pid))
            # MCP servers wait for the rest, so as not to slow the first command.
            may_start = role in BUILT_IN_ROLES or self.record.ready
            if may_start and not agents and time.time() >= self._restart_at[role]:
                self.add(role)
        return dead

    def add(self, role: str) -> None:
        command = [sys.executable, "-P", "-m", "covey", *arguments_of(role)]
        self._enlist(role, spawn(command, self._files.log_of(role)))

    def dismiss(self, role: str, pid: int) -> None:
        agent = self.agent(role, pid)
        self.agents[role].remove(agent)
        self.leaving.append(agent)
        ask_to_end(agent)

    def agent(self, role: str, pid: int) -> psutil.Process:
        for agent in self.agents[role]:
            if agent.pid == pid:
                return agent
        raise psutil.NoSuchProcess(pid)

    def memory(self) -> int:
        """Of the whole stack, this process included."""
        everyone = (psutil.Process(), self.server, *self._all_agents())
        return sum(process.memory_info().rss for process in everyone if process)

    def set_ready(self, ready: bool) -> None:
        self.record.ready = ready
        self._save()

    def mend_record(self) -> None:
        """Without it, nobody could find these processes, or stop them."""
        if self._files.read() != self.record:
            self._save()

    def shut_down(self) -> None:
        end_all(self._all_agents())
        end_all([self.server])

    def _revive_server(self) -> None:
        if self.server is None or not is_alive(self.server):
            self.server = start_server(self._files, self.record)
            self._save()

    def _enlist(self, role: str, agent: psutil.Process) -> None:
        self.agents[role].append(agent)
        self._save()

    def _bury(self, role: str, agent: psutil.Process) -> None:
        """The first restart is at once. Each crash of a young agent doubles the pause."""
        self.agents[role].remove(agent)
        young = time.time() - agent.create_time() < HEALTHY_SECONDS
        self.crashes[role] = self.crashes[role] + 1 if young else 1
        pause = 0.1 * (2 ** min(self.crashes[role], 10) - 2)
        self._restart_at[role] = time.time() + min(pause, LONGEST_RESTART_SECONDS)

    def _all_agents(self) -> list[psutil.Process]:
        return [*self.leaving, *(agent for agents in self.agents.values() for agent in agents)]

    def _save(self) -> None:
        self.record.supervisor = id_of(psutil.Process())
        self.record.server = id_of(self.server) if self.server else None
        self.record.agents = [id_of(agent) for agent in self._all_agents()]
        self._files.write(self.record)
