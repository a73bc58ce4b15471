"""Answer a question about the repository, with citations. Changes nothing."""

from typing import Any

from covey.cli.common import connect, is_interactive, subcommand
from covey.cli.following import follow
from covey.cli.goal_options import goal_options, goal_text, submit_options
from covey.cli.outcomes import show_detached, show_outcome
from covey.client import checked_text


@subcommand
@goal_options
async def command(repo: str, as_json: bool, detach: bool, **options: Any) -> int:
    question = checked_text(goal_text(options))
    async with connect(repo) as client:
        options = await submit_options(client, options)
        goal = await client.ask(question, attended=detach or is_interactive(), **options)
        if detach:
            return show_detached(goal.id, as_json)
        return show_outcome(await follow(goal, owned=True), as_json)
