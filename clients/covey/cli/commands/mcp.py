"""Serve Covey's tools to another assistant, over MCP."""

import asyncio
from pathlib import Path

import click

from covey.cli.output import say
from covey.cli.subcommand import subcommand
from covey_agents.config.load import load_settings, user_config_file
from covey_agents.workspace.snapshot import find_root
from covey_protocol.errors import Code, CoveyError


@subcommand
@click.option(
    "--join",
    metavar="NAME",
    help="Instead, put the server [mcp.NAME] on a shared bus. The local stack does so by itself.",
)
@click.option("--supervised", is_flag=True, hidden=True)
def command(repo: str, join: str | None, supervised: bool) -> None:
    if join is not None:
        return _join(join, supervised)
    from covey.mcp.server import serve

    return asyncio.run(serve(find_root(Path(repo)), say))


def _join(name: str, supervised: bool) -> None:
    from covey.cli.foreground import run_in_foreground
    from covey.mcp.bridge import Bridge

    settings = load_settings()
    if name not in settings.mcp:
        raise CoveyError(Code.INVALID_INPUT, f"{user_config_file()} has no [mcp.{name}]")
    run_in_foreground(Bridge(name, settings.mcp[name]), settings, supervised)
