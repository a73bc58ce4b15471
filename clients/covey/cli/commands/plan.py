"""Print the plan for a goal as YAML, and run nothing."""

import click

from covey.cli.connection import connect
from covey.cli.inputs import text_of
from covey.cli.output import show, show_json
from covey.cli.subcommand import subcommand
from covey.drafting import checked_text
from covey_protocol.planfile import write_plan


@subcommand
@click.argument("words", nargs=-1, metavar="TEXT...")
async def command(repo: str, as_json: bool, words: tuple[str, ...]) -> None:
    goal = checked_text(text_of(words))
    async with connect(repo) as client:
        plan = await client.plan(goal)
    if as_json:
        show_json(plan)
    else:
        show(write_plan(plan).removesuffix("\n"))
