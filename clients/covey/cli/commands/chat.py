"""Talk to Covey on the terminal. `covey` alone does the same."""

import click

from covey.cli.connection import connect
from covey.cli.output import is_interactive
from covey.cli.root import resume_option
from covey.cli.subcommand import subcommand


@subcommand
@resume_option
async def command(repo: str, resume: str | None) -> None:
    if not is_interactive():
        raise click.UsageError("the chat needs a terminal; from a pipe, use `covey run GOAL -`")
    from covey.chat.session import chat

    async with connect(repo) as client:
        await chat(client, resume)
