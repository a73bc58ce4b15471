"""The public `Client`, as far as it needs no repository: calls, goals and the registry."""

import asyncio
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import Any, Generic, TypeVar

from covey_bus import calling
from covey_bus.address import Address
from covey_bus.bus import Bus
from covey_bus.direct import Approver, OnProgress
from covey_bus.goal import GoalHandle
from covey_bus.layout import lane_queue
from covey_protocol import keys, subjects
from covey_protocol.capability import AgentCard, Capability
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Goal, Result
from covey_protocol.outcome import ENDED, GoalSummary
from covey_protocol.plan import Plan, well_formed
from covey_protocol.report import outcome_of, summary_of
from covey_protocol.routing import OWNERS, Directory
from covey_protocol.scope import Scope
from covey_protocol.state import GoalState
from covey_protocol.validation import routes_of

PATIENCE_SECONDS = 10
STARTING_SECONDS = 5

Handle = TypeVar("Handle", bound=GoalHandle)


def new_id() -> str:
    return secrets.token_hex(6)


class BusClient(ABC, Generic[Handle]):
    bus: Bus

    async def connect(self, address: Address) -> None:
        self.bus = await Bus(address, subjects.CLIENT, PATIENCE_SECONDS).__aenter__()

    async def close(self) -> None:
        await self.bus.connection.close()

    @abstractmethod
    def _handle(self, goal: str, run: int) -> Handle: ...

    async def agents(self) -> list[AgentCard]:
        return (await self.bus.registry.directory(max_age=0)).agents

    async def queues(self) -> dict[str, dict[str, int]]:
        """For each role, how many tasks wait in each of its lanes."""
        lanes = {card.role: card.lanes for card in (await self.bus.registry.directory()).agents}
        return {
            role: {lane: (await self.bus.backlog(lane_queue(role, lane))).waiting for lane in names}
            for role, names in lanes.items()
        }

    async def capabilities(self) -> dict[str, Capability]:
        return (await self.bus.registry.directory(max_age=0)).available()

    async def goal(self, id_or_prefix: str) -> Handle:
        wanted = id_or_prefix.strip().lower()
        if keys.ASCII_NAME.fullmatch(wanted):
            if (run := await self.bus.log.latest_run(wanted)) is not None:
                return self._handle(wanted, run)
            matches = [summary.id for summary in await self.bus.summaries.starting_with(wanted)]
            if len(matches) == 1:
                return self._handle(matches[0], await self.bus.log.latest_run(matches[0]) or 0)
            if matches:
                raise CoveyError(Code.UNKNOWN_GOAL, f"{len(matches)} goals start with '{wanted}'")
        raise CoveyError(
            Code.UNKNOWN_GOAL, f"no goal has the id {id_or_prefix[:80]!r}; `covey goals` lists them"
        )

    async def goals(self) -> list[GoalSummary]:
        """Every goal on the bus, newest first."""
        summaries = await self.bus.summaries.starting_with("")
        return sorted(summaries, key=lambda summary: summary.started, reverse=True)

    async def watch(self, goal: str | None = None) -> AsyncIterator[GoalSummary]:
        """The state of one goal or of all, now and at each change. For one, until it ends."""
        async for summary in self.bus.summaries.watch((await self.goal(goal)).id if goal else None):
            yield summary
            if goal and summary.status in ENDED:
                return

    async def start(self, goal: Goal) -> Handle:
        """Submits a goal that is already put together."""
        self._check_may_write()
        if goal.plan:
            goal.plan = await self.checked(goal.plan)
        directory = await self.directory(["merge"])
        if "merge" not in directory.known:
            raise CoveyError(
                Code.NO_AGENT,
                f"no coordinator has joined the bus at {self.bus.connection.address}; "
                "start one with `covey agent coordinator`",
            )
        await self.bus.log.write(goal.id, goal)
        await self.bus.summaries.offer(summary_of(outcome_of(GoalState(goal)), goal.run))
        return self._handle(goal.id, goal.run)

    async def checked(self, plan: Plan) -> Plan:
        plan = well_formed(plan)
        routes_of(plan, await self.directory({step.capability for step in plan.steps}))
        return plan

    async def dispatch(
        self,
        capability: str,
        args: Mapping[str, Any],
        scope: Scope,
        tree: str | None,
        on_progress: OnProgress | None = None,
        approver: Approver | None = None,
    ) -> Result:
        """One standalone call."""
        self._check_may_write()
        await self.directory([capability])
        task = await calling.task_for(
            self.bus, capability, dict(args), goal=None, key=new_id(), scope=scope, tree=tree
        )
        return await calling.call_standalone(self.bus, task, on_progress, approver)

    async def directory(self, names: Iterable[str]) -> Directory:
        """On a new bus, the built-in agents get a moment to register."""
        deadline = time.monotonic() + STARTING_SECONDS
        while True:
            directory = await self.bus.registry.knowing(names)
            missing = any(name in OWNERS and name not in directory.known for name in names)
            if not (missing and self.bus.shared) or time.monotonic() > deadline:
                return directory
            await asyncio.sleep(0.1)

    def _check_may_write(self) -> None:
        """The server's own refusal would look like silence."""
        role = self.bus.connection.address.role
        if role not in (None, subjects.CLIENT, subjects.OPERATOR):
            raise CoveyError(Code.DENIED, f"{role} credentials cannot submit goals or make calls")
