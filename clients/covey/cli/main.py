"""The `covey` command. A subcommand's module is loaded only when it runs."""

import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from covey import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMMANDS = Path(__file__).with_name("commands")
FIRST = ("ask", "run", "plan", "diff", "apply", "undo")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = sorted(path.stem.replace("_", "-") for path in COMMANDS.glob("[a-z]*.py"))
        return sorted(names, key=lambda name: FIRST.index(name) if name in FIRST else len(FIRST))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in (names := self.list_commands(ctx)):
            from covey_protocol.typed import did_you_mean

            raise click.UsageError(f"no command '{name}'{did_you_mean(name, names)}")
        module = import_module(f"covey.cli.commands.{name.replace('-', '_')}")
        command: click.Command = module.command
        command.name, command.help = name, command.help or module.__doc__
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = (name for name in self.list_commands(ctx) if name.startswith(incomplete))
        commands = [CompletionItem(name, help=_summary(name)) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])


def _summary(name: str) -> str:
    source = (COMMANDS / f"{name.replace('-', '_')}.py").read_text(encoding="utf-8")
    return source.partition("\n")[0].strip('"')


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="covey %(version)s")
@click.option("--repo", metavar="DIR", hidden=True)
@click.option("--json", "as_json", is_flag=True, hidden=True)
@click.option("--resume", is_flag=False, flag_value="", metavar="[ID]", help="Chat on from a goal.")
@click.pass_context
def covey(ctx: click.Context, repo: str | None, as_json: bool, resume: str | None) -> None:
    """Ask about a repository, or have it changed: you get a cited answer or one tested patch.

    With no command, it opens a chat.
    """
    # Both may stand before the subcommand's name as well as after it.
    ctx.obj = {"repo": repo, "as_json": as_json}
    if ctx.invoked_subcommand is None and sys.stdin.isatty() and not as_json:
        from covey.cli.commands.chat import command

        ctx.invoke(command, resume=resume)
    elif ctx.invoked_subcommand is None and as_json:
        raise click.UsageError("name a command; `covey --help` lists them")
    elif ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


def _use_utf8() -> None:
    """Goals, paths and JSON are UTF-8, whatever the locale says."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def _open_closed_streams() -> None:
    """A daemon or a job runner may start us without them."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115


def _give_up_stdout() -> None:
    """Its reader has gone or its disk is full, and Python's flush at exit must not fail too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    _use_utf8()
    _open_closed_streams()
    try:
        code = covey.main(prog_name="covey", standalone_mode=False)
    except (click.Abort, KeyboardInterrupt):
        code = 130
    except BrokenPipeError:
        _give_up_stdout()
        code = 1
    except Exception as error:
        from covey.cli.common import report_error

        try:
            code = report_error(error, as_json="--json" in sys.argv)
        except OSError:
            _give_up_stdout()
            code = 1
    sys.exit(code if isinstance(code, int) else 0)
