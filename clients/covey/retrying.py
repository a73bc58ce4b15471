"""A failed goal's next run: on its own snapshot, but under what the user allows today."""

from pathlib import Path

from msgspec import structs

from covey.drafting import policy_of
from covey_agents.config.load import load_settings
from covey_agents.config.settings import Settings
from covey_agents.workspace.snapshot import has_snapshot, take_snapshot
from covey_agents.workspace.store import Store
from covey_agents.workspace.wording import some
from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Goal
from covey_protocol.resume import resumption_of
from covey_protocol.state import GoalState


def next_run(
    failed: GoalState, store: Store, settings: Settings, here: Path | None, attended: bool | None
) -> Goal:
    """`settings` are those of the repository `here`, which need not be the goal's."""
    goal = resumption_of(failed)
    scope, old = goal.scope, goal.scope.policy
    root = Path(scope.workspace.root) if scope.workspace else None
    is_known = root is not None and root.is_dir() and has_snapshot(store, root)
    if root and is_known and goal.base:
        _refuse_if_collected(store, goal, [goal.base])
        settings = settings if root == here else load_settings(root)
        _refuse_if_withheld_since(store, goal.base, root, settings)
    policy = policy_of(settings, old.mode, attended, old.read_only)
    if root and not is_known:
        # Its repository's rules cannot be read here, so those that it had stay.
        policy = structs.replace(policy, rules=[*dict.fromkeys(old.rules + policy.rules)])
    failure = failed.end.outcome.error if failed.end else None
    budget = settings.budget if failure and failure.code == Code.BUDGET_EXCEEDED else scope.budget
    goal.scope = structs.replace(scope, policy=policy, budget=budget)
    return goal


def require_finished_work(store: Store, goal: Goal) -> None:
    """Where all agents share this store. Only a goal's first and last trees outlast a day."""
    steps = (tree for step in goal.finished.values() for tree in (step.before, step.result.tree))
    _refuse_if_collected(store, goal, [goal.tree, *steps])


def _refuse_if_collected(store: Store, goal: Goal, trees: list[str | None]) -> None:
    if not all(map(store.has, filter(None, trees))):
        raise CoveyError(
            Code.NOT_FOUND,
            f"the files that goal {goal.id} worked on have been collected: start a new goal",
        )


def _refuse_if_withheld_since(store: Store, snapshot: str, root: Path, settings: Settings) -> None:
    _, today = take_snapshot(store, root, settings)
    if exposed := [path for path in today.withheld if store.entry(snapshot, path.rstrip("/"))]:
        raise CoveyError(
            Code.DENIED,
            f"the goal's snapshot has {some(exposed)}, which is withheld now: start a new goal",
        )
