"""The `covey` command. A subcommand's module is loaded only when it runs."""

import sys
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from covey import __version__
from covey.cli.shared_options import wants_json, with_shared_options

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

SECTIONS = {
    "Work": ("ask", "run", "plan", "chat", "diff", "apply", "undo"),
    "Goals": ("goals", "show", "watch", "wait", "cancel", "retry", "approve", "deny"),
    "Knowledge": ("search", "graph", "index", "memory", "call"),
    "Other ways in": ("web", "mcp", "acp"),
    "Evaluation": ("replay", "export", "eval"),
    "Set-up": ("init", "doctor", "completion", "help", "new-agent", "cluster"),
    "Operation": ("up", "down", "agents", "agent", "logs", "metrics", "gc"),
}
NAMES = list(chain(*SECTIONS.values()))

resume_option = click.option(
    "--resume",
    is_flag=False,
    flag_value="last",
    metavar="[ID]",
    help="Chat on from a goal [default: this repository's last].",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return NAMES

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in NAMES:
            from covey_protocol.typed import did_you_mean

            hint = did_you_mean(name, NAMES) or '; for a question, use `covey ask "..."`'
            raise click.UsageError(f"no command '{name[:80]}'{hint}", ctx)
        module = import_module(f"covey.cli.commands.{name.replace('-', '_')}")
        command: click.Command = module.command
        command.name, command.help = name, command.help or module.__doc__
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = (name for name in NAMES if name.startswith(incomplete))
        commands = [CompletionItem(name, help=_summary(name)) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, NAMES))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), _summary(name)) for name in names])


def _summary(name: str) -> str:
    """The first line of the module's docstring, read without importing it."""
    module = Path(__file__).with_name("commands") / f"{name.replace('-', '_')}.py"
    return module.read_text(encoding="utf-8").partition("\n")[0].strip('"')


@with_shared_options
@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="covey %(version)s")
@resume_option
@click.pass_context
def covey(ctx: click.Context, resume: str | None) -> None:
    """Ask about a repository, or have it changed: you get a cited answer or one tested patch.

    With no command, it opens a chat. ID is a goal's id, the start of one, or `last`.
    """
    if ctx.invoked_subcommand:
        return
    if wants_json():
        raise click.UsageError("name a command")
    if sys.stdin.isatty() or resume:
        from covey.cli.commands.chat import command

        ctx.invoke(command, resume=resume)
    else:
        click.echo(ctx.get_help())
