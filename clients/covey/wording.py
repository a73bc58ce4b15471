"""What more than one front end says of a goal, in the same words."""

import msgspec

from covey_agents.workspace.wording import counted
from covey_protocol.budget import Usage
from covey_protocol.events import brief_call
from covey_protocol.facts import Question
from covey_protocol.outcome import Outcome, StepReport
from covey_protocol.plan import Plan
from covey_protocol.references import as_text
from covey_protocol.state import GoalState


def in_full(question: Question) -> str:
    """Nothing is cut: the user must not approve what they were not shown."""
    if question.capability == "plan":
        from covey_protocol.planfile import write_plan

        return write_plan(msgspec.convert(question.args, Plan)).rstrip()
    arguments = (f"  {name}: {as_text(value)}" for name, value in question.args.items())
    return "\n".join([question.capability, *arguments])


def brief_step(state: GoalState, step: StepReport) -> str:
    return brief_call(step.capability, state.revisions[step.revision].steps[step.id].args)


def step_title(state: GoalState, step: StepReport) -> str:
    """A model's step is known by its task, and any other by its call."""
    return step.title or brief_step(state, step).removeprefix("reason ")


def patch_verdict(outcome: Outcome) -> str:
    if outcome.status != "succeeded":
        return "The work so far is kept as a patch."
    return (
        "The patch passed its check."
        if outcome.verified
        else "The patch is ready, but not verified."
    )


def how_to_undo(goal: str) -> str:
    return f"`covey undo {goal}` takes it back."


def spending(usage: Usage) -> str:
    cost = f", ${usage.dollars:.4f}" if usage.dollars else ""
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{counted(usage.turns, 'turn')}, {tokens}{cost}"
