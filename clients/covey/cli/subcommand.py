"""Makes a command of a function."""

import asyncio
import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

import click

from covey.cli.shared_options import named_repo, wants_json, with_shared_options

# No option has a space in its name.
DASHED_TEXT = re.compile(r"-[^=\s]*\s")


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Text such as "--verbose is ignored" is not taken for an option."""
        if any(parameter.nargs == -1 for parameter in self.params):
            args = [f" {arg}" if DASHED_TEXT.match(arg) else arg for arg in args]
        return super().parse_args(ctx, args)


def subcommand(function: Callable[..., Any]) -> click.Command:
    """The function may be async, and returns its exit code or None.

    It gets `--repo` and `--json` as `repo` and `as_json`, if it has parameters of those names.
    """
    wanted = inspect.signature(function).parameters

    @functools.wraps(function)
    def run(**options: Any) -> int:
        shared = {"repo": named_repo() or ".", "as_json": wants_json()}
        result = function(**options, **{name: shared[name] for name in shared.keys() & wanted})
        return (asyncio.run(result) if inspect.iscoroutine(result) else result) or 0

    return with_shared_options(click.command(cls=_Command)(run))


def subcommands(*commands: click.Command) -> click.Group:
    """A command that has commands of its own."""
    return with_shared_options(click.Group(commands=commands, no_args_is_help=False))
