"""Reverse a goal's applied patch, keeping your later edits."""

from covey.cli.connection import goal_argument, open_goal
from covey.cli.output import show_json
from covey.cli.patching import show_paths
from covey.cli.shared_options import named_repo
from covey.cli.subcommand import subcommand


@subcommand
@goal_argument
async def command(as_json: bool, goal_id: str) -> None:
    async with open_goal(goal_id) as goal:
        patch = await goal.patch(named_repo())
    paths = patch.undo()
    if as_json:
        show_json({"id": patch.goal, "applied": False, "files": paths})
    else:
        show_paths(f"Undone in {patch.root}", paths)
