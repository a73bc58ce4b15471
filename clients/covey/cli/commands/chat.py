"""Talk to Covey on the terminal. `covey` alone does the same."""

import click

from covey.cli.common import connect, is_interactive, subcommand


@subcommand
@click.option(
    "--resume",
    is_flag=False,
    flag_value="",
    metavar="[ID]",
    help="Go on from a goal [default: this repository's last].",
)
async def command(repo: str, resume: str | None) -> None:
    if not is_interactive():
        raise click.UsageError("the chat needs a terminal; from a pipe, use `covey run GOAL -`")
    from covey.chat.session import chat

    async with connect(repo) as client:
        await chat(client, resume)
