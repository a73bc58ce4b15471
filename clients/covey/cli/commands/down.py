"""Stop the local server and agents. Goals under way resume at the next start."""

from covey.cli.output import say, show_json
from covey.cli.subcommand import subcommand
from covey.local.stack import Stack
from covey_agents.config.load import state_folder


@subcommand
def command(as_json: bool) -> None:
    was_running = Stack(state_folder()).stop()
    if as_json:
        show_json({"status": "stopped", "was_running": was_running})
    else:
        say("Stopped." if was_running else "Nothing was running.")
