"""The options that `ask` and `run` share, and the text of their goal."""

import sys
from collections.abc import Callable
from typing import Any

import click

from covey.client import MAX_GOAL_CHARACTERS, Client

LATEST = "last"

OPTIONS = [
    click.argument("words", nargs=-1, metavar="GOAL"),
    click.option(
        "--attach", multiple=True, metavar="FILE", help="Give the model an image or a file."
    ),
    click.option(
        "--continue",
        "follows",
        is_flag=False,
        flag_value=LATEST,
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


def goal_text(options: dict[str, Any]) -> str:
    """The words given. A lone `-` among them adds standard input."""
    words, follows = list(options.pop("words")), options["follows"]
    # In `--continue "and now this"`, the word after the option is the goal, not an id.
    if follows not in (None, LATEST) and not (words and follows.isalnum()):
        words, options["follows"] = [follows, *words], LATEST
    text = " ".join(word for word in words if word != "-")
    if "-" in words:
        piped = sys.stdin.buffer.read(4 * MAX_GOAL_CHARACTERS + 4)
        text += "\n\n" + piped.decode("utf-8-sig", errors="replace")
    return text.strip()


async def submit_options(client: Client, options: dict[str, Any]) -> dict[str, Any]:
    """The rest of the shared options, as `Client.submit` takes them."""
    limits = {name: options.pop(name) for name in ("turns", "tokens", "dollars", "seconds")}
    if options["follows"] == LATEST:
        options["follows"] = (await client.last_goal()).id
    return options | {"budget": {k: v for k, v in limits.items() if v is not None}}
