"""The public `Client`: the bus, plus the user's repository and settings."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

import msgspec
from msgspec import structs

from covey.discovery import Announce, named_bus
from covey.goal import Goal
from covey.local.stack import Stack
from covey.patches import recover
from covey_agents.config.load import load_settings
from covey_agents.config.models import ModelSettings, overridden
from covey_agents.config.settings import Settings
from covey_agents.models.profile import save_profile
from covey_agents.workspace.ledger import submitting
from covey_agents.workspace.snapshot import find_root, take_snapshot
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.address import Address
from covey_bus.calling import output_of
from covey_bus.client import BusClient, new_id
from covey_bus.direct import Approver, OnProgress
from covey_protocol import facts
from covey_protocol.budget import Budget
from covey_protocol.errors import Code, CoveyError
from covey_protocol.outcome import GoalSummary
from covey_protocol.plan import Plan
from covey_protocol.policy import Mode, Policy
from covey_protocol.resume import resumption_of
from covey_protocol.scope import Exchange, Scope
from covey_protocol.typed import typed
from covey_protocol.workspace import Workspace

MAX_GOAL_CHARACTERS = 200_000
MAX_ATTEMPTS = 16
APPROVAL_SECONDS = 7 * 24 * 3600
RESTART_TRIES = 50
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
        self._agents_have_model = False
        self._held = ExitStack()
        self._snapshotting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._recover()
        try:
            if address := named_bus(self.settings):
                await self.connect(address)
                self._agents_have_model = await self._ask_for_model()
            else:
                await self._join_local_stack()
        except BaseException:
            self._held.close()
            raise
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
        uses_model = directory.capability(capability).delegates
        scope = self._scope(None, attended=self._approver is not None, uses_model=uses_model)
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
        attach: Iterable[str | Path] = (),
        follows: str | None = None,
        attempts: int = 1,
        priority: int = 0,
        budget: Mapping[str, float] | None = None,
    ) -> Goal:
        """Starts a goal on a fresh snapshot.

        `attended` says that someone will answer its approvals; by default, only in interactive
        mode. `follows` names an earlier goal whose conversation and unapplied work it continues.
        """
        text = checked_text(goal, needed=plan is None)
        if plan is not None and no_plan:
            raise CoveyError(Code.INVALID_INPUT, "give a plan or ask for none, not both")
        if not 1 <= attempts <= MAX_ATTEMPTS:
            raise CoveyError(Code.INVALID_INPUT, f"attempts must be from 1 to {MAX_ATTEMPTS}")
        if plan is not None and not isinstance(plan, Plan):
            from covey_protocol.planfile import plan_from

            plan = plan_from(dict(plan) if isinstance(plan, Mapping) else plan, "the plan", {})
        if plan is None and self.root is None:
            raise CoveyError(Code.INVALID_INPUT, "a goal in words needs a repository: pass `repo`")
        await self.refresh()
        scope = self._scope(mode, attended, read_only=kind == "ask")
        changes: dict[str, Any] = {"goal_text": text or (plan.goal if plan else "")}
        if check is not None:
            changes["check"] = check.strip() or None
        if budget:
            limits = structs.asdict(scope.budget) | dict(budget)
            changes["budget"] = typed(limits, Budget, Code.INVALID_INPUT, "the budget")
        if paths := [Path(path) for path in attach]:
            from covey.attachments import upload

            changes["attachments"] = [await upload(self.bus, path) for path in paths]
        fact = facts.Goal(
            id=new_id(),
            kind=kind,
            scope=structs.replace(scope, **changes),
            base=self.tree,
            tree=self.tree,
            plan=plan,
            own_plan=plan is not None,
            single_step=no_plan,
            attempts=attempts,
            priority=priority,
        )
        if follows:
            await self._continue(fact, await self.goal(follows))
        return await self.start(fact)

    async def start(self, goal: facts.Goal) -> Goal:
        if goal.base is None:
            return await super().start(goal)
        with submitting(self.trees.store, goal.id, goal.base):
            return await super().start(goal)

    async def retry(self, goal: str, attended: bool | None = None) -> Goal:
        """Runs a failed or cancelled goal again, without redoing the steps that succeeded.

        It takes today's model, and today's budget, in case those were what failed.
        """
        again = resumption_of(await (await self.goal(goal)).state())
        policy = again.scope.policy
        patience = self._scope(policy.mode, attended).policy.patience
        again.scope = structs.replace(
            again.scope,
            model=self._profile or again.scope.model,
            budget=self.settings.budget,
            policy=structs.replace(policy, patience=patience),
        )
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
        table = overridden(msgspec.to_builtins(self.settings.model), {"name": name})
        settings = structs.replace(self.settings, model=msgspec.convert(table, ModelSettings))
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

    @cached_property
    def _profile(self) -> str | None:
        return save_profile(self.settings) or (AGENTS_OWN if self._agents_have_model else None)

    async def _ask_for_model(self) -> bool:
        """Whether a reasoning agent has a model of its own, for a client that names none."""
        cards = [] if self.settings.model.name else (await self.bus.registry.directory()).agents
        return any(card.role == "reasoning" and "model" in card.labels for card in cards)

    def _scope(
        self,
        mode: Mode | None,
        attended: bool | None,
        read_only: bool = False,
        uses_model: bool = True,
    ) -> Scope:
        settings = self.settings
        mode = mode or settings.policy.mode
        if mode not in get_args(Mode):
            raise CoveyError(Code.INVALID_INPUT, f"mode is {' or '.join(get_args(Mode))}")
        attended = mode == "interactive" if attended is None else attended
        patience = APPROVAL_SECONDS if attended else 0
        return Scope(
            workspace=self.workspace,
            model=self._profile if uses_model else None,
            check=settings.check,
            policy=Policy(mode, read_only, settings.policy.rules, patience),
            budget=settings.budget,
        )

    async def _continue(self, fact: facts.Goal, earlier: Goal) -> None:
        state, outcome = await earlier.state(), await earlier.status()
        if state.end is None:
            raise CoveyError(Code.INVALID_INPUT, f"goal {earlier.id} is still running")
        if outcome.root != str(self.root):
            raise CoveyError(Code.INVALID_INPUT, f"goal {earlier.id} belongs to {outcome.root}")
        said = outcome.answer or (outcome.error.message if outcome.error else "")
        conversation = [*state.goal.scope.earlier, Exchange(outcome.goal, said)]
        fact.scope = structs.replace(fact.scope, earlier=conversation)
        if outcome.patch and not outcome.applied and outcome.base and outcome.tree and fact.base:
            try:
                fact.tree = self.trees.store.merge(outcome.base, fact.base, outcome.tree)
            except CoveyError as error:
                raise CoveyError(
                    error.code, f"cannot continue goal {earlier.id} on your files: {error}"
                ) from None
            await self.trees.share(self.bus, fact.tree, fact.base)

    async def _join_local_stack(self) -> None:
        stack = Stack(self.settings.home)
        self._held.enter_context(stack.in_use())
        for remaining in reversed(range(RESTART_TRIES)):
            address = stack.address() or await asyncio.to_thread(self._start, stack)
            try:
                return await self.connect(address)
            except CoveyError:
                # The supervisor is restarting the server.
                if not remaining:
                    raise
                await asyncio.sleep(0.1)

    def _start(self, stack: Stack) -> Address:
        stack.start(self._announce)
        if self.root:
            # The slow first snapshot, while the agents start.
            self._snapshot(self.root)
        return stack.wait_until_ready()


def checked_text(text: str, needed: bool = True) -> str:
    text = text.encode(errors="replace").decode().strip()
    if needed and not text:
        raise CoveyError(Code.INVALID_INPUT, "the goal is empty: say what to find out or change")
    if len(text) > MAX_GOAL_CHARACTERS:
        raise CoveyError(
            Code.TOO_LARGE,
            f"the goal has {len(text)} characters; the limit is {MAX_GOAL_CHARACTERS}",
        )
    return text
