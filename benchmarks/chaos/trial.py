"""One trial: the same goals on a calm cluster and then under faults, and an audit of their logs."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.chaos import workload
from benchmarks.chaos.faults import Faults
from benchmarks.chaos.fleet import Fleet
from covey import Client, CoveyError, Goal, Outcome
from covey.cluster.roster import Node
from covey_bus.layout import LOG
from covey_protocol.errors import Code

AT_ONCE = 40
STUCK_SECONDS = 240
START_SECONDS = 120

T = TypeVar("T")


@dataclass
class Report:
    goals: int = 0
    stuck: list[str] = field(default_factory=list)
    different: list[str] = field(default_factory=list)
    """Goals whose status, outputs or patch differ from the calm run's."""
    patches: int = 0
    results_per_call: Counter[int] = field(default_factory=Counter)
    naps: int = 0
    repeated_naps: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    restart_seconds: list[float] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.stuck and not self.different and set(self.results_per_call) == {1}


async def run_trial(path: Path, nodes: list[Node], goals: int, seed: int, kills: int) -> Report:
    repository, plans = workload.make_repository(path / "repo"), workload.plans(seed, goals)
    async with Fleet(path, nodes) as fleet, AsyncExitStack() as stack:
        async with asyncio.timeout(START_SECONDS):
            client = await _persist(lambda: stack.enter_async_context(fleet.client(repository)))
        await _await_agents(client, fleet)
        calm = await _run_all(client, plans)
        if failed := [goal.id for goal, end in calm if not end or end.status != "succeeded"]:
            raise RuntimeError(f"goals failed with no fault: {failed[:5]}; the logs are in {path}")
        report = Report(restart_seconds=[await _restart_time(client, fleet) for _ in range(kills)])
        fleet.starts.write_text("")

        faults = Faults(fleet, seed, lambda: _persist(lambda: _leader(client)))
        dealing = asyncio.create_task(faults.deal())
        rough: list[tuple[Goal, Outcome | None]] = []
        try:
            # The goals are run again if they end before every kind of fault has happened.
            while not rough or not (faults.each_dealt.is_set() or dealing.done()):
                rough += await _run_all(client, plans)
        finally:
            if not dealing.cancel():
                dealing.result()
            await asyncio.wait([dealing])
        report.faults = faults.done
        await _audit(report, [end for _, end in calm if end], rough, fleet)
        return report


async def _audit(
    report: Report, calm: list[Outcome], rough: list[tuple[Goal, Outcome | None]], fleet: Fleet
) -> None:
    report.goals = len(rough)
    for number, (goal, outcome) in enumerate(rough):
        if outcome is None:
            report.stuck.append(goal.id)
        elif workload.essence(outcome) != workload.essence(calm[number % len(calm)]):
            report.different.append(f"{goal.id}: {outcome.error or 'other outputs'}")
        report.patches += bool(outcome and outcome.patch)
        report.results_per_call.update(workload.results_per_call(await _persist(goal.log)) or [0])
    starts = Counter(key for key, _, _ in _starts(fleet))
    report.naps, report.repeated_naps = len(starts), sum(count > 1 for count in starts.values())


async def _run_all(client: Client, plans: list[Any]) -> list[tuple[Goal, Outcome | None]]:
    room = asyncio.Semaphore(AT_ONCE)

    async def run(plan: Any) -> tuple[Goal, Outcome | None]:
        async with room:
            goal = await _persist(lambda: client.submit(plan=plan))
            try:
                return goal, await _persist(goal.result)
            except TimeoutError:
                return goal, None

    return await asyncio.gather(*map(run, plans))


async def _restart_time(client: Client, fleet: Fleet) -> float:
    """From the kill of a worker to the start of its step on another."""
    nap = {"id": "a", "capability": "nap", "args": {"seconds": 60, "value": 0}}
    goal = await client.submit(plan={"steps": [nap]})

    async def start(number: int) -> tuple[str, int, float]:
        async with asyncio.timeout(STUCK_SECONDS):
            while len(found := [s for s in _starts(fleet) if s[0].startswith(goal.id)]) <= number:
                await asyncio.sleep(0.05)
        return found[number]

    _, pid, _ = await start(0)
    # Long enough for a heartbeat, which starts the lease afresh.
    await asyncio.sleep(0.6)
    killed = time.time()
    next(agent for agent in fleet.agents if agent.running.pid == pid).kill()
    _, _, restarted = await start(1)
    await goal.cancel()
    await _await_agents(client, fleet)
    return restarted - killed


async def _await_agents(client: Client, fleet: Fleet) -> None:
    async with asyncio.timeout(START_SECONDS):
        while {agent.running.pid for agent in fleet.agents} - {
            card.pid for card in await _persist(client.agents)
        }:
            await asyncio.sleep(0.25)


async def _leader(client: Client) -> int:
    """The log's leader, once the other two replicas have caught up."""
    cluster = (await client.bus.connection.api(f"STREAM.INFO.{LOG}"))["cluster"]
    followers = cluster.get("replicas", [])
    if "leader" not in cluster or sum(f["current"] and not f.get("offline") for f in followers) < 2:
        raise CoveyError(Code.BUS_UNAVAILABLE, "the cluster has not recovered yet")
    return int(cluster["leader"].removeprefix("covey-")) - 1


async def _persist(attempt: Callable[[], Awaitable[T]]) -> T:
    """A client gives up on a silent bus after some seconds. Its user would try again."""
    async with asyncio.timeout(STUCK_SECONDS):
        while True:
            try:
                return await attempt()
            except CoveyError as error:
                if error.code != Code.BUS_UNAVAILABLE:
                    raise
                await asyncio.sleep(0.25)


def _starts(fleet: Fleet) -> list[tuple[str, int, float]]:
    lines = (line.split() for line in fleet.starts.read_text().splitlines())
    return [(key, int(pid), float(when)) for key, pid, when in lines]
