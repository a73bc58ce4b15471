"""Prints how a goal went."""

import sys

from covey.cli.output import one_line, say, show, show_json
from covey.wording import how_to_undo, patch_verdict
from covey_protocol.errors import Code
from covey_protocol.events import brief_call
from covey_protocol.outcome import Approval, Outcome

OUTPUT_LINES = 30


def show_outcome(outcome: Outcome, as_json: bool) -> int:
    if as_json:
        show_json(outcome)
    else:
        show_answer(outcome)
        say_next_step(outcome)
    say_error(outcome)
    return int(outcome.status in ("failed", "cancelled"))


def show_detached(goal: str, as_json: bool) -> int:
    if as_json:
        show_json({"id": goal, "status": "running"})
    else:
        show(goal)
        say(f"Follow it with `covey watch {goal}`.")
    return 0


def show_answer(outcome: Outcome) -> None:
    if outcome.answer and sys.stdout.isatty():
        from covey.cli.prose import show_prose

        show_prose(outcome.answer)
    elif outcome.answer:
        show(outcome.answer)
    places = (f"{c.path}:{c.start_line}" for c in outcome.citations)
    if unmentioned := [place for place in places if place not in outcome.answer]:
        show(f"\nSources: {', '.join(unmentioned)}")
    for note in outcome.notes:
        say(f"note: {note}")
    say_approvals(outcome.id, outcome.approvals)


def say_approvals(goal: str, approvals: list[Approval]) -> None:
    for approval in approvals:
        say(f"Waiting for approval of {brief_call(approval.capability, approval.arguments)}:")
        say(f"  {approval.reason}. Answer with `covey approve|deny {goal} {approval.id}`.")


def say_next_step(outcome: Outcome) -> None:
    if outcome.error and outcome.error.code == Code.NEEDS_INPUT:
        say(f'Answer the model with `covey run --continue {outcome.id} "..."`.')
    if outcome.applied:
        say(f"Applied. {how_to_undo(outcome.id)}")
    elif outcome.patch:
        say(f"{patch_verdict(outcome)} Your files are unchanged.")
        say(f"Read it with `covey diff {outcome.id}`, and take it with `covey apply {outcome.id}`.")


def say_error(outcome: Outcome) -> None:
    if outcome.error is None:
        return
    if isinstance(details := outcome.error.details, dict):
        printed = f"{details.get('stdout') or ''}{details.get('stderr') or ''}"
        for line in printed.splitlines()[-OUTPUT_LINES:]:
            say(f"  | {line}")
    say(f"covey: {one_line(outcome.error.message)}")
