"""Prometheus metrics of a whole bus, from its facts and its registry. No agent opens a port."""

import asyncio
import secrets
from collections import Counter as Tally
from collections.abc import Iterator
from contextlib import suppress

from cachetools import LRUCache
from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily

from covey.client import Client
from covey_bus.layout import GOALS_QUEUE
from covey_protocol import subjects
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import End, Fact, Note, Result, Task
from covey_protocol.state import usage_of

SURVEY_SECONDS = 2
CALLS_IN_FLIGHT = 100_000
SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 30, 120, 600, 3600)
CODES = frozenset(Code)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        call = ["role", "capability"]

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"covey_{name}", meaning, labels, registry=registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(f"covey_{name}", meaning, labels, registry=registry, buckets=SECONDS)

        self._calls = counter("calls", "Calls in goals that have ended.", *call, "outcome")
        self._running = histogram("call_seconds", "From a call's start to its result.", *call)
        self._waiting = histogram("wait_seconds", "From a call's dispatch to its start.", *call)
        self._goals = counter("goals", "Goals that have ended.", "status")
        self._goal_time = histogram("goal_seconds", "From a goal's submission to its end.")
        self._turns = counter("model_turns", "Replies of a model.")
        self._tokens = counter("model_tokens", "Tokens paid for.", "direction")
        self._dollars = counter("model_dollars", "Their price, where it is known.")
        self._in_flight: LRUCache[tuple[str, str], tuple[str, str, float]] = LRUCache(
            CALLS_IN_FLIGHT
        )
        self._gauges: list[GaugeMetricFamily] = []
        registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self._gauges

    async def follow(self, client: Client) -> None:
        # A group of its own, so that each of several exporters sees everything.
        async with client.bus.log.share(subjects.ALL_FACTS, secrets.token_hex(8), self._count):
            while True:
                gauges = [_gauge("bus_up", "Whether the bus answers.", (), {(): 0})]
                with suppress(CoveyError):
                    gauges = await _survey(client)
                self._gauges = gauges
                await asyncio.sleep(SURVEY_SECONDS)

    async def _count(self, goal: str, fact: Fact) -> None:
        if isinstance(fact, Task):
            self._in_flight[goal, fact.key] = fact.route.role, fact.capability, fact.at
        elif isinstance(fact, Result) and (sent := self._in_flight.pop((goal, fact.key), None)):
            self._count_call(*sent, fact)
        elif isinstance(fact, End):
            self._goals.labels(fact.outcome.status).inc()
            self._goal_time.observe(max(0, fact.at - fact.outcome.started))
        elif isinstance(fact, Note):
            usage = usage_of(fact)
            self._turns.inc(usage.turns)
            self._tokens.labels("input").inc(usage.input_tokens)
            self._tokens.labels("output").inc(usage.output_tokens)
            self._dollars.inc(usage.dollars)

    def _count_call(self, role: str, capability: str, sent: float, result: Result) -> None:
        outcome = "ok"
        if result.error:
            # A plug-in's own codes could be without number, and each would be a new series.
            outcome = result.error.code if result.error.code in CODES else "other"
        self._calls.labels(role, capability, outcome).inc()
        if result.started:
            self._waiting.labels(role, capability).observe(max(0, result.started - sent))
            self._running.labels(role, capability).observe(max(0, result.at - result.started))


async def _survey(client: Client) -> list[GaugeMetricFamily]:
    cards, queues = await client.agents(), await client.queues()
    slots: Tally[tuple[str, ...]] = Tally()
    busy: Tally[tuple[str, ...]] = Tally()
    for card in cards:
        for lane, load in card.lanes.items():
            slots[card.role, lane] += load.slots
            busy[card.role, lane] += load.busy
    queued: dict[tuple[str, ...], int] = {
        (role, lane): depth for role, lanes in queues.items() for lane, depth in lanes.items()
    }
    goals, by_lane = await client.bus.backlog(GOALS_QUEUE), ("role", "lane")
    return [
        _gauge("bus_up", "Whether the bus answers.", (), {(): 1}),
        _gauge("agents", "Live agents.", ("role",), Tally((card.role,) for card in cards)),
        _gauge("slots", "Calls that can run at once.", by_lane, slots),
        _gauge("busy_slots", "Calls that are running.", by_lane, busy),
        _gauge("queued_calls", "Calls that wait for an agent.", by_lane, queued),
        _gauge("open_goals", "Goals that have not ended.", (), {(): sum(goals)}),
    ]


def _gauge(
    name: str, meaning: str, labels: tuple[str, ...], values: dict[tuple[str, ...], int]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"covey_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
