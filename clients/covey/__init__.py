"""Covey's public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from covey.agent import Agent
    from covey.client import Client
    from covey.goal import Goal
    from covey.snapshot import Snapshot
    from covey_bus.context import Context
    from covey_protocol.errors import CoveyError
    from covey_protocol.outcome import Outcome

__version__ = "0.1.0"
__all__ = ["Agent", "Client", "Context", "CoveyError", "Goal", "Outcome", "Snapshot"]

# Loaded on first use, so that each command pays only for what it needs.
_MODULES = {
    "Agent": "covey.agent",
    "Client": "covey.client",
    "Context": "covey_bus.context",
    "CoveyError": "covey_protocol.errors",
    "Goal": "covey.goal",
    "Outcome": "covey_protocol.outcome",
    "Snapshot": "covey.snapshot",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'covey' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)
