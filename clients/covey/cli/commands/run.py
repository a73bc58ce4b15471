"""Make a change, and offer it as one patch."""

from typing import Any

import click

from covey.cli.common import connect, is_interactive, subcommand
from covey.cli.following import follow
from covey.cli.goal_options import goal_options, goal_text, submit_options
from covey.cli.outcomes import show_detached
from covey.cli.patching import conclude
from covey.client import checked_text
from covey_protocol.errors import Code, CoveyError

MAX_PLAN_BYTES = 64 << 20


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
    text = checked_text(goal_text(options), needed=plan_file is None)
    if plan_file is not None and options["no_plan"]:
        raise click.UsageError("--plan and --no-plan exclude each other")
    if yes and detach:
        raise click.UsageError("--yes needs this command to stay; with --detach, use `covey apply`")
    plan_text = _read(plan_file) if plan_file is not None else None
    async with connect(repo) as client:
        if plan_text is not None:
            options["plan"] = await client.read_plan(plan_text, str(plan_file))
        options = await submit_options(client, options)
        goal = await client.submit(text, attended=detach or is_interactive(), **options)
        if detach:
            return show_detached(goal.id, as_json)
        outcome = await follow(goal, owned=True)
        return await conclude(goal, outcome, yes, as_json)


def _read(name: str) -> str:
    try:
        with click.open_file(name, encoding="utf-8-sig") as file:
            text: str = file.read(MAX_PLAN_BYTES + 1)
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise CoveyError(Code.INVALID_INPUT, f"cannot read the plan {name}: {cause}") from None
    if len(text) > MAX_PLAN_BYTES:
        raise CoveyError(Code.TOO_LARGE, f"the plan {name} is over {MAX_PLAN_BYTES >> 20} MB")
    return text
