"""The public `Agent`, which finds the bus as the CLI does."""

import sys

from covey.cluster.site_policy import enforce
from covey.discovery import bus_address
from covey.logs import configure_logging
from covey.telemetry.traces import tracing
from covey_agents.config.load import load_settings
from covey_agents.config.settings import Settings
from covey_bus import agent
from covey_bus.address import Address
from covey_protocol.errors import Code, CoveyError


class Agent(agent.Agent):
    def run(self) -> None:
        """Serves until SIGTERM or Ctrl-C, then finishes the calls that it has."""
        try:
            settings = load_settings()
            with bus_address(settings) as address:
                run_agent(self, settings, address)
        except CoveyError as error:
            sys.exit(f"{self.role}: {error}")


def run_agent(served: agent.Agent, settings: Settings, address: Address) -> None:
    """What every agent's process does, built in or plugged in."""
    if address.role not in (None, served.role):
        raise CoveyError(
            Code.INVALID_CONFIG,
            f"these credentials are for the role '{address.role}', not '{served.role}'; "
            "`covey cluster add` writes others",
        )
    configure_logging(served.id)
    if address.shared:
        enforce(served, settings.policy.rules)
    with tracing(served):
        served.run_on(address)
