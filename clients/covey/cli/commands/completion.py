"""Print the script that makes your shell complete Covey's commands."""

import click
from click.shell_completion import get_completion_class

from covey.cli.shared_options import with_shared_options


@with_shared_options
@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="SHELL")
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that makes your shell complete Covey's commands.

    In your shell's start-up file: eval "$(covey completion bash)"
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(ctx.find_root().command, {}, "covey", "_COVEY_COMPLETE").source())
