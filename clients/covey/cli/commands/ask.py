"""Answer a question about the repository, with citations. Changes nothing."""

from typing import Any

from covey.cli.connection import connect
from covey.cli.following import follow
from covey.cli.outcomes import show_detached, show_outcome
from covey.cli.subcommand import subcommand
from covey.cli.submitting import goal_options, submit, take_text
from covey.drafting import checked_text


@subcommand
@goal_options
async def command(repo: str, as_json: bool, detach: bool, **options: Any) -> int:
    question = checked_text(take_text(options))
    async with connect(repo) as client:
        goal = await submit(client, question, detach, kind="ask", **options)
        if detach:
            return show_detached(goal.id, as_json)
        return show_outcome(await follow(goal, owned=True), as_json)
