"""Print the plan for a goal as YAML, and run nothing."""

import click

from covey.cli.common import connect, show, show_json, subcommand
from covey.client import checked_text
from covey_protocol.planfile import write_plan


@subcommand
@click.argument("words", nargs=-1, metavar="GOAL")
async def command(repo: str, as_json: bool, words: tuple[str, ...]) -> None:
    goal = checked_text(" ".join(words))
    async with connect(repo) as client:
        plan = await client.plan(goal)
    if as_json:
        show_json(plan)
    else:
        show(write_plan(plan).removesuffix("\n"))
