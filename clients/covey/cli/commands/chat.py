"""Talk to Covey on the terminal. `covey` alone does the same."""

from pathlib import Path

import click

from covey.cli.output import is_interactive
from covey.cli.root import resume_option
from covey.cli.subcommand import subcommand
from covey_agents.workspace.snapshot import find_root


@subcommand
@resume_option
async def command(repo: str, resume: str | None) -> None:
    if not is_interactive():
        raise click.UsageError("the chat needs a terminal; from a pipe, use `covey run GOAL -`")
    from covey.chat.session import converse

    await converse(find_root(Path(repo)), resume)
