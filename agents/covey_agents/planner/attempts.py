"""Several solutions to one task, each on a tree of its own. The best is kept."""

import asyncio
from dataclasses import dataclass

import msgspec

from covey_agents.planner.checking.checker import Checked, Checker
from covey_agents.planner.checking.verdicts import judges_changed
from covey_agents.workspace.store import Store
from covey_bus.context import Context
from covey_protocol.answers import Answer, Verdict
from covey_protocol.errors import CoveyError
from covey_protocol.facts import Result

# Asked the same thing, a model tends to give the same answer.
APPROACHES = (
    "",
    "Reproduce the problem, or write down the cases to cover, before you change anything.",
    "Read the callers and the tests first, and look for a cause further from the symptom.",
    "Look for the smallest change that could work.",
)


@dataclass(frozen=True)
class Attempt:
    number: int
    result: Result
    tree: str
    checked: Checked
    rank: tuple[int, ...]
    """Lower is better."""


async def best_of(
    ctx: Context, checker: Checker, store: Store, task: str, context: str, count: int
) -> Answer:
    start, command = ctx.tree, checker.default

    async def attempt(number: int) -> Attempt:
        approach = APPROACHES[(number - 1) % len(APPROACHES)]
        told = f"{context}\nThis is attempt {number} of {count}. {approach}".strip()
        result = await ctx.invoke("reason", {"task": task, "context": told})
        tree = result.tree or start
        checked = Checked(Verdict())
        if command and result.error is None:
            checked = await checker.check(command, tree)
        changes, trial = await checker.changes(tree), checked.trial
        failures = trial.failures if trial else {}
        rank = (
            result.error is not None,
            not checked.verdict.verified,
            tree == start,
            bool(trial and trial.is_regression),
            len(failures.get("new_failures", ())) + len(failures.get("old_failures", ())),
            bool(judges_changed(changes, command or "")),
            len(await asyncio.to_thread(store.diff, start, tree)),
        )
        return Attempt(number, result, tree, checked, rank)

    running = [asyncio.ensure_future(attempt(number)) for number in range(1, count + 1)]
    try:
        attempts = await asyncio.gather(*running)
    finally:
        for each in running:
            each.cancel()
    best = min(attempts, key=lambda each: each.rank)
    ctx.tree = best.tree
    if best.result.error:
        raise CoveyError.of(best.result.error)
    passed = sum(each.checked.verdict.verified for each in attempts)
    basis = f"{passed} passed the check" if command else "no check could tell them apart"
    answer = msgspec.convert(best.result.output, Answer)
    note = f"Kept attempt {best.number} of {count}; {basis}."
    return Answer(answer.answer, answer.citations, [*answer.notes, note])
