"""Show the help of Covey, or of one command."""

import click

from covey.cli.root import covey
from covey.cli.shared_options import with_shared_options


@with_shared_options
@click.command()
@click.argument("names", nargs=-1, metavar="[COMMAND]")
def command(names: tuple[str, ...]) -> None:
    covey.main([*names, "--help"], prog_name="covey", standalone_mode=False)
