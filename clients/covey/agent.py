"""The public `Agent`, which finds the bus as the CLI does."""

import sys

from covey.discovery import bus_address
from covey.logs import configure_logging
from covey_agents.config.load import load_settings
from covey_bus import agent
from covey_protocol.errors import CoveyError


class Agent(agent.Agent):
    def run(self) -> None:
        """Serves until SIGTERM or Ctrl-C, then finishes the calls that it has."""
        configure_logging(self.id)
        try:
            with bus_address(load_settings()) as address:
                self.run_on(address)
        except CoveyError as error:
            sys.exit(f"{self.role}: {error}")
