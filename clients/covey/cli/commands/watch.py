"""Follow a goal live until it ends."""

from covey.cli.connection import goal_argument, open_goal
from covey.cli.following import follow
from covey.cli.outcomes import show_outcome
from covey.cli.subcommand import subcommand


@subcommand
@goal_argument
async def command(as_json: bool, goal_id: str) -> int:
    async with open_goal(goal_id) as goal:
        return show_outcome(await follow(goal, owned=False), as_json)
