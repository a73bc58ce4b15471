"""`--repo` and `--json`, which may stand before a command's name as well as after it."""

from typing import TypeVar

import click

AnyCommand = TypeVar("AnyCommand", bound=click.Command)


def with_shared_options(command: AnyCommand) -> AnyCommand:
    """Adds those that the command does not define in its own way."""
    own = {flag for parameter in command.params for flag in parameter.opts}
    command.params += [option for option in _OPTIONS if own.isdisjoint(option.opts)]
    return command


def named_repo() -> str | None:
    return click.get_current_context().meta.get("repo")


def wants_json() -> bool:
    return "json" in click.get_current_context().meta


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value and option.name:
        ctx.meta[option.name] = value


_OPTIONS = [
    click.Option(
        ["--repo"],
        metavar="DIR",
        help="The repository [default: the one around here].",
        callback=_remember,
        expose_value=False,
    ),
    click.Option(
        ["--json"],
        is_flag=True,
        help="Print one JSON value.",
        callback=_remember,
        expose_value=False,
    ),
]
