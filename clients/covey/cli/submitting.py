"""The options that `ask` and `run` share."""

import re
from collections.abc import Callable
from typing import Any

import click

from covey.cli.connection import LAST, find_goal
from covey.cli.inputs import text_of
from covey.cli.output import is_interactive
from covey.client import Client
from covey.goal import Goal

# Words such as "add" and "facade" are hexadecimal too.
GOAL_ID = re.compile(rf"(?=.*\d|.{{8}})[0-9a-fA-F]+|{LAST}")
BUDGET = ("turns", "tokens", "dollars", "seconds")
OPTIONS = [
    click.argument("words", nargs=-1, metavar="TEXT..."),
    click.option(
        "--attach", multiple=True, metavar="FILE", help="Give the model an image or a file."
    ),
    click.option(
        "--continue",
        "follows",
        is_flag=False,
        flag_value=LAST,
        metavar="[ID]",
        help="Follow up a goal, keeping its conversation and unapplied work [default: the last].",
    ),
    click.option("--detach", is_flag=True, help="Print the goal's id and leave it running."),
    click.option("--priority", default=0, help="Steps of a higher priority run first."),
    click.option("--max-turns", "turns", type=int, help="Most model turns for the whole goal."),
    click.option("--max-tokens", "tokens", type=int, help="Most tokens."),
    click.option("--max-cost", "dollars", type=float, help="Most dollars."),
    click.option("--max-time", "seconds", type=float, help="Most seconds."),
]


def goal_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(OPTIONS):
        function = option(function)
    return function


def take_text(options: dict[str, Any]) -> str:
    """Takes the goal's words out of `options`."""
    words, follows = options.pop("words"), options["follows"]
    is_quoted = len(words) == 1 and " " in words[0]
    # In `--continue add a test`, what follows the option opens the goal, and is no id.
    if follows and not (GOAL_ID.fullmatch(follows) or (is_quoted and follows.isalnum())):
        words, options["follows"] = (follows, *words), LAST
    return text_of(words)


async def submit(
    client: Client, text: str, detach: bool, follows: str | None, **options: Any
) -> Goal:
    limits = {name: options.pop(name) for name in BUDGET}
    return await client.submit(
        text,
        follows=follows and (await find_goal(client, follows)).id,
        budget={name: limit for name, limit in limits.items() if limit is not None},
        attended=detach or is_interactive(),
        **options,
    )
