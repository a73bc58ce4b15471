"""What the commands that apply or undo a patch share."""

import asyncio

from msgspec import structs

from covey.cli.outcomes import say_next_step, show_answer, show_outcome
from covey.cli.output import is_interactive, say, show
from covey.goal import Goal
from covey.patches import Patch
from covey.wording import patch_verdict
from covey_agents.workspace.wording import counted, some
from covey_protocol.errors import CoveyError
from covey_protocol.outcome import Outcome

MAX_PATHS_SHOWN = 30


async def conclude(goal: Goal, outcome: Outcome, yes: bool, as_json: bool) -> int:
    """Shows how a goal went. If it succeeded, applies its patch on `yes`, or offers it."""
    changed = outcome.tree not in (None, outcome.base)
    attended = is_interactive() and not as_json
    if outcome.status != "succeeded" or not changed or not (yes or attended):
        return show_outcome(outcome, as_json)
    if yes:
        try:
            patch = await goal.patch()
            await asyncio.to_thread(patch.apply)
        except CoveyError as error:
            show_outcome(structs.replace(outcome, error=error.failure), as_json)
            return 1
        say_left_behind(patch)
        return show_outcome(structs.replace(outcome, applied=True), as_json)

    from covey.cli.review import review

    show_answer(outcome)
    say(patch_verdict(outcome))
    patch = await goal.patch()
    try:
        await asyncio.to_thread(patch.apply, await review(patch.files))
        say_left_behind(patch)
    finally:
        say_next_step(structs.replace(outcome, applied=patch.applied))
    return 0


def say_left_behind(patch: Patch) -> None:
    if folders := patch.left_behind():
        say(f"note: files that are ignored, withheld or new stay in {some(folders)}")


def show_paths(heading: str, paths: list[str]) -> None:
    show(f"{heading} ({counted(len(paths), 'path')} changed).")
    for path in paths[:MAX_PATHS_SHOWN]:
        show(f"  {path}")
    if len(paths) > MAX_PATHS_SHOWN:
        show(f"  and {len(paths) - MAX_PATHS_SHOWN} more")
