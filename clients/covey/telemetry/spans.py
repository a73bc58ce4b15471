"""A span for each call, and one for its goal.

Ids are hashes of the goal's id and the call's key, which names its parent. So no context has to
travel, and a call that another machine takes over keeps its place in the trace.
"""

import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol import subjects
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import End, Fact, Task


class _Ids(RandomIdGenerator):
    """Random, as for a handler's own spans, unless the next span's ids were chosen."""

    chosen: tuple[int, int] | None = None

    def generate_trace_id(self) -> int:
        return self.chosen[0] if self.chosen else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return self.chosen[1] if self.chosen else super().generate_span_id()


class _Spans:
    def __init__(self, agent: Agent) -> None:
        self._ids = _Ids()
        service = os.environ.get("OTEL_SERVICE_NAME") or f"covey-{agent.role}"
        resource = Resource.create({"service.name": service, "service.instance.id": agent.id})
        self.provider = TracerProvider(resource=resource, id_generator=self._ids)
        self.provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self.provider.get_tracer("covey")

    async def call(self, task: Task, _: Context, proceed: Callable[[], Awaitable[Any]]) -> Any:
        span = self._start(task.capability, *_lineage(task))
        span.set_attributes({"covey.goal": task.goal or "", "covey.key": task.key})
        # An exception's text may quote the user's code, so only its code is exported.
        with trace.use_span(span, True, record_exception=False, set_status_on_exception=False):
            try:
                return await proceed()
            except BaseException as error:
                fallback = Code.INTERNAL if isinstance(error, Exception) else Code.CANCELLED
                code = error.code if isinstance(error, CoveyError) else str(fallback)
                span.set_status(trace.StatusCode.ERROR, code)
                raise

    async def goal(self, goal: str, end: Fact) -> None:
        assert isinstance(end, End)
        outcome = end.outcome
        span = self._start("goal", goal, str(end.run), None, outcome.started)
        span.set_attributes({"covey.goal": goal, "covey.status": outcome.status})
        if outcome.error:
            span.set_status(trace.StatusCode.ERROR, outcome.error.code)
        span.end(int(end.at * 1e9))

    def _start(
        self, name: str, story: str, key: str, parent: str | None, started: float = 0
    ) -> trace.Span:
        trace_id, above = _number(story, 16), trace.INVALID_SPAN
        if parent is not None:
            sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
            above = trace.NonRecordingSpan(
                trace.SpanContext(trace_id, _number(f"{story}/{parent}", 8), True, sampled)
            )
        self._ids.chosen = trace_id, _number(f"{story}/{key}", 8)
        try:
            context = trace.set_span_in_context(above)
            return self._tracer.start_span(name, context, start_time=int(started * 1e9) or None)
        finally:
            self._ids.chosen = None


def _lineage(task: Task) -> tuple[str, str, str | None]:
    """What the call is part of, its key and its parent's."""
    parent, root = task.key.rpartition("/")[0], task.key.partition("/")[0]
    if task.goal:
        return task.goal, task.key, parent or root.partition(":")[0]
    if ":" not in root:
        return root, task.key, parent or None
    # An unlogged read does not say which goal it serves, so it starts a trace of its own.
    before, _, after = task.key.partition("~")
    first = f"{before}~{after.partition('/')[0]}"
    return first, task.key, None if task.key == first else parent


def _number(text: str, size: int) -> int:
    return int.from_bytes(sha256(text.encode()).digest()[:size])


@contextmanager
def exporting(agent: Agent) -> Iterator[None]:
    spans = _Spans(agent)
    trace.set_tracer_provider(spans.provider)
    agent.around(spans.call)
    if agent.role == subjects.COORDINATOR:
        agent.subscribe(subjects.ALL_ENDS)(spans.goal)
    try:
        yield
    finally:
        spans.provider.shutdown()
