"""Turns tracing on if the standard OpenTelemetry variables name a collector."""

import os
from contextlib import AbstractContextManager, nullcontext

from covey_bus.agent import Agent
from covey_protocol.errors import Code, CoveyError

ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def tracing(agent: Agent) -> AbstractContextManager[None]:
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    if disabled or not any(map(os.environ.get, ENDPOINTS)):
        return nullcontext()
    try:
        from covey.telemetry.spans import exporting
    except ImportError:
        raise CoveyError(
            Code.INVALID_CONFIG,
            "an OpenTelemetry endpoint is set: install covey[otel], or set OTEL_SDK_DISABLED=true",
        ) from None
    return exporting(agent)
