"""Make a change, and offer it as one patch."""

from typing import Any

import click

from covey.cli.connection import connect
from covey.cli.following import follow
from covey.cli.inputs import read_file, source_name
from covey.cli.outcomes import show_detached
from covey.cli.patching import conclude
from covey.cli.subcommand import subcommand
from covey.cli.submitting import goal_options, submit, take_text
from covey.drafting import checked_text


@subcommand
@click.option("--plan", "plan_file", metavar="FILE", help="Run this plan (YAML or JSON).")
@click.option("--no-plan", is_flag=True, help="Work in a single step.")
@click.option("--check", metavar="CMD", help="The command that must pass on the final tree.")
@click.option("--yes", "-y", is_flag=True, help="Apply the patch if the goal succeeds.")
@click.option(
    "--mode",
    type=click.Choice(["auto", "interactive"], case_sensitive=False),
    help="Interactive asks before the plan, each write and each command.",
)
@click.option("--attempts", default=1, help="Try this many solutions at once, and keep the best.")
@goal_options
async def command(
    repo: str, as_json: bool, plan_file: str | None, yes: bool, detach: bool, **options: Any
) -> int:
    text = checked_text(take_text(options), needed=plan_file is None)
    if plan_file is not None and options["no_plan"]:
        raise click.UsageError("--plan and --no-plan exclude each other")
    if yes and detach:
        raise click.UsageError("--yes needs this command to stay; with --detach, use `covey apply`")
    plan_text = "" if plan_file is None else read_file(plan_file)
    async with connect(repo) as client:
        if plan_file is not None:
            options["plan"] = await client.read_plan(plan_text, source_name(plan_file))
        goal = await submit(client, text, detach, **options)
        if detach:
            return show_detached(goal.id, as_json)
        outcome = await follow(goal, owned=True)
        return await conclude(goal, outcome, yes, as_json)
