"""The public `Client`: the bus, plus the user's repository and settings."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
from msgspec import structs

from covey.attachments import upload
from covey.discovery import Announce, join, named_bus
from covey.drafting import as_plan, budget_of, checked_options, checked_text, policy_of
from covey.goal import Goal
from covey.local.stack import Stack
from covey.patches import recover
from covey.retrying import next_run, require_finished_work
from covey_agents.config.load import load_settings
from covey_agents.config.settings import Settings
from covey_agents.models.profile import save_profile
from covey_agents.workspace.ledger import submitting
from covey_agents.workspace.snapshot import find_root, take_snapshot
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.calling import output_of
from covey_bus.client import BusClient, new_id
from covey_bus.direct import Approver, OnProgress
from covey_protocol import facts
from covey_protocol.errors import Code, CoveyError
from covey_protocol.outcome import GoalSummary
from covey_protocol.plan import Plan
from covey_protocol.policy import Mode
from covey_protocol.scope import Scope
from covey_protocol.workspace import Workspace

# No saved profile has this id, so a reasoning agent falls back on its own.
AGENTS_OWN = "own"


class Client(BusClient[Goal]):
    def __init__(
        self,
        repo: str | Path | None = None,
        *,
        settings: Settings | None = None,
        approver: Approver | None = None,
        announce: Announce = lambda _: None,
    ) -> None:
        """Without `repo`, only what needs no workspace can run.

        `approver` is asked when a `call` needs approval; without one the answer is no.
        `announce` is told of slow set-up, such as a first start.
        """
        self.root = None if repo is None else find_root(Path(repo))
        self.settings = settings or load_settings(self.root)
        self.tree: str | None = None
        self.workspace: Workspace | None = None
        self._approver, self._announce = approver, announce
        self._held = ExitStack()
        self._snapshotting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._recover()
        with ExitStack() as held:
            if address := named_bus(self.settings):
                await self.connect(address)
            else:
                stack = Stack(self.settings.home)
                held.enter_context(stack.in_use())
                await join(stack, self.connect, self._announce, meanwhile=self._snapshot_ahead)
            self._held = held.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
        self._held.close()

    @cached_property
    def trees(self) -> Trees:
        return Trees(Store.at(self.settings.home))

    async def refresh(self) -> None:
        """Takes a new snapshot of the repository, for the calls that follow."""
        if self.root is None:
            return
        async with self._snapshotting:
            tree, workspace = await asyncio.to_thread(self._snapshot, self.root)
            for shared in filter(None, (tree, workspace.history)):
                await self.trees.share(self.bus, shared)
            self.tree, self.workspace = tree, workspace

    async def call(self, capability: str, /, **args: Any) -> Any:
        """One call, outside any goal. A write changes no file of yours: only `apply` does."""
        return output_of(await self.invoke(capability, args))

    async def invoke(
        self,
        capability: str,
        args: Mapping[str, Any],
        on_progress: OnProgress | None = None,
        tree: str | None = None,
    ) -> facts.Result:
        """Like `call`, but with the whole result: its error is not raised, and it has the tree."""
        if self.tree is None:
            await self.refresh()
        directory = await self.directory([capability])
        scope = Scope(
            workspace=self.workspace,
            model=await self._model() if directory.capability(capability).delegates else None,
            check=self.settings.check,
            policy=policy_of(self.settings, None, attended=self._approver is not None),
            budget=self.settings.budget,
        )
        return await self.dispatch(
            capability, args, scope, tree or self.tree, on_progress, self._approver
        )

    async def ask(self, question: str, **options: Any) -> Goal:
        """Submits a goal that cannot write."""
        return await self.submit(question, kind="ask", **options)

    async def submit(
        self,
        goal: str = "",
        *,
        plan: Plan | Mapping[str, Any] | None = None,
        kind: Literal["ask", "change"] = "change",
        check: str | None = None,
        no_plan: bool = False,
        mode: Mode | None = None,
        attended: bool | None = None,
        attach: str | Path | Iterable[str | Path] = (),
        follows: str | None = None,
        attempts: int = 1,
        priority: int = 0,
        budget: Mapping[str, float] | None = None,
    ) -> Goal:
        """Starts a goal on a fresh snapshot.

        `attended` says that someone will answer its approvals; by default, only in interactive
        mode. `follows` names an earlier goal whose conversation and unapplied work it continues.
        """
        given = checked_options(
            goal=goal,
            kind=kind,
            check=check,
            no_plan=no_plan,
            mode=mode,
            follows=follows,
            attempts=attempts,
            priority=priority,
        )
        text = checked_text(goal, needed=plan is None)
        files = [attach] if isinstance(attach, str | Path) else attach
        if plan is not None and given.no_plan:
            raise CoveyError(Code.INVALID_INPUT, "give a plan or ask for none, not both")
        if plan is not None and given.attempts > 1:
            raise CoveyError(Code.INVALID_INPUT, "a plan runs once, so it takes no attempts")
        if plan is None and self.root is None:
            raise CoveyError(Code.INVALID_INPUT, "a goal in words needs a repository: pass `repo`")
        plan = None if plan is None else as_plan(plan)
        await self.refresh()
        scope = Scope(
            goal_text=text or (plan.goal if plan else ""),
            workspace=self.workspace,
            model=await self._model(),
            check=self.settings.check if check is None else check.strip() or None,
            policy=policy_of(self.settings, mode, attended, read_only=kind == "ask"),
            budget=budget_of(self.settings, budget),
            attachments=[await upload(self.bus, Path(path)) for path in files],
        )
        fact = facts.Goal(
            id=new_id(),
            kind=kind,
            scope=scope,
            base=self.tree,
            tree=self.tree,
            plan=plan,
            own_plan=plan is not None,
            single_step=given.no_plan,
            attempts=given.attempts,
            priority=given.priority,
        )
        if follows:
            await (await self.goal(follows)).hand_on_to(fact)
        return await self.start(fact)

    async def start(self, goal: facts.Goal) -> Goal:
        if goal.base is None:
            return await super().start(goal)
        with submitting(self.trees.store, goal.id, goal.base):
            return await super().start(goal)

    async def retry(self, goal: str, attended: bool | None = None) -> Goal:
        """Runs a failed or cancelled goal again, without redoing the steps that succeeded.

        It takes today's model and policy rules, and today's budget if its own ran out.
        """
        state, store = await (await self.goal(goal)).state(), self.trees.store
        again = await asyncio.to_thread(next_run, state, store, self.settings, self.root, attended)
        if not self.bus.shared:
            require_finished_work(store, again)
        again.scope = structs.replace(again.scope, model=await self._model() or again.scope.model)
        return await self.start(again)

    async def goals(self, here: bool = False) -> list[GoalSummary]:
        """Newest first. With `here`, only those of this repository."""
        return [goal for goal in await super().goals() if not here or goal.root == str(self.root)]

    async def last_goal(self) -> Goal:
        if not (goals := await self.goals(here=True)):
            raise CoveyError(Code.UNKNOWN_GOAL, "this repository has no goal yet")
        return await self.goal(goals[0].id)

    def use_model(self, name: str) -> None:
        """For the goals that follow. A name that cannot work changes nothing."""
        settings = self.settings.with_model({"name": name})
        self._profile, self.settings = save_profile(settings), settings

    async def plan(self, goal: str, on_progress: OnProgress | None = None) -> Plan:
        """The plan that `submit` would start with. Nothing runs."""
        await self.refresh()
        args = {"goal": checked_text(goal)}
        return msgspec.convert(output_of(await self.invoke("plan", args, on_progress)), Plan)

    async def read_plan(self, text: str, source: str = "the plan") -> Plan:
        """A plan from YAML or JSON."""
        from covey_protocol.planfile import read_plan

        return read_plan(text, source, (await self.bus.registry.directory(max_age=0)).known)

    def _handle(self, goal: str, run: int) -> Goal:
        return Goal(self.bus, goal, run, self.trees)

    def _snapshot(self, root: Path) -> tuple[str, Workspace]:
        self._recover()
        return take_snapshot(self.trees.store, root, self.settings)

    def _recover(self) -> None:
        for note in recover(self.settings.home):
            self._announce(f"note: {note}")

    def _snapshot_ahead(self) -> None:
        """The first one is slow, and leaves the next with nothing to do."""
        if self.root:
            self._snapshot(self.root)

    @cached_property
    def _profile(self) -> str | None:
        return save_profile(self.settings)

    async def _model(self) -> str | None:
        """A client that names none uses that of a shared bus's reasoning agents."""
        if self._profile or not self.bus.shared:
            return self._profile
        cards = (await self.bus.registry.directory()).agents
        has_own = any(card.role == "reasoning" and "model" in card.labels for card in cards)
        return AGENTS_OWN if has_own else None
