"""Runs fixtures as ordinary goals, and grades each final tree in the sandbox."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import structs

from covey.client import Client
from covey.evaluation.fixture import Fixture
from covey.evaluation.results import Run
from covey.evaluation.sources import lay_out
from covey_agents.config.load import load_settings
from covey_agents.config.models import ModelChoice, ModelSettings
from covey_agents.config.settings import Settings
from covey_agents.models.profile import save_profile
from covey_bus.calling import output_of
from covey_bus.client import new_id
from covey_protocol.errors import Code, CoveyError
from covey_protocol.outcome import Outcome

NO_MODEL = "no model"
# Every later run of that model would end the same way.
FATAL = frozenset({Code.PROVIDER_AUTH, Code.PROVIDER_QUOTA})
NOT_THE_MODELS_FAULT = FATAL | {
    *(Code.NO_MODEL, Code.PROVIDER_ERROR, Code.NO_SANDBOX, Code.CANCELLED),
    *(Code.NO_AGENT, Code.DEAD_LETTER, Code.BUS_UNAVAILABLE, Code.INTERNAL),
}


class _Forgetful(Client):
    """Its goals have memories of their own, or one run's lesson would give the next its answer."""

    async def refresh(self) -> None:
        await super().refresh()
        self.workspace = self.workspace and structs.replace(self.workspace, memories=new_id())


class Evaluation:
    def __init__(self, models: Sequence[str], jobs: int, on_run: Callable[[Run], None]) -> None:
        """Without `models`, the configured one is evaluated."""
        settings = load_settings()
        self._home, self._on_run = settings.home, on_run
        self._models = {name: _model(settings, name) for name in models} or {
            settings.model.name or NO_MODEL: settings.model
        }
        for model in self._models.values():
            # A bad name or a missing key is told before anything is paid for.
            save_profile(structs.replace(settings, model=model))
        self._slots = asyncio.Semaphore(jobs)
        self._given_up: dict[str, str] = {}

    async def run(self, fixtures: Sequence[Fixture], times: int) -> list[Run]:
        # Holds the stack up between runs.
        async with Client(), asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._one(fixture, model, number))
                for model in self._models
                for fixture in fixtures
                for number in range(1, times + 1)
            ]
        return [task.result() for task in tasks]

    async def _one(self, fixture: Fixture, model: str, number: int) -> Run:
        run = Run(fixture=fixture.name, model=model, number=number, status="error")
        async with self._slots:
            if missing := [name for name in fixture.spec.needs if not shutil.which(name)]:
                run.status, run.reason = "skipped", f"needs {', '.join(missing)}"
            elif model in self._given_up:
                run.reason = self._given_up[model]
            else:
                try:
                    await self._attempt(fixture, run)
                except (CoveyError, OSError) as error:
                    run.reason = str(error)
        self._on_run(run)
        return run

    async def _attempt(self, fixture: Fixture, run: Run) -> None:
        with tempfile.TemporaryDirectory(prefix="covey-eval-") as scratch:
            root = await asyncio.to_thread(lay_out, fixture, Path(scratch, "repo"), self._home)
            settings = load_settings(root)
            policy = structs.replace(settings.policy, mode="auto")
            settings = structs.replace(settings, model=self._models[run.model], policy=policy)
            async with _Forgetful(root, settings=settings) as client:
                outcome = await _outcome(client, fixture)
                run.goal, run.patch, run.usage = outcome.id, outcome.patch, outcome.usage
                run.verified = outcome.verified
                run.seconds = round((outcome.finished or outcome.started) - outcome.started, 3)
                if error := outcome.error:
                    run.reason = error.message
                    if error.code in FATAL:
                        self._given_up[run.model] = error.message
                    if error.code in NOT_THE_MODELS_FAULT:
                        return
                await _grade(client, fixture, outcome, run)


async def _outcome(client: Client, fixture: Fixture) -> Outcome:
    goal = await client.submit(fixture.spec.goal, check=fixture.spec.visible_check)
    try:
        return await goal.result()
    except asyncio.CancelledError:
        await goal.cancel()
        raise


async def _grade(client: Client, fixture: Fixture, outcome: Outcome, run: Run) -> None:
    spec = fixture.spec
    if spec.check is None or outcome.tree is None:
        run.status = "ungraded"
        return
    hidden = {path: text.encode() for path, text in spec.hidden.items()}
    await client.trees.fetch(client.bus, outcome.tree)
    tree = await asyncio.to_thread(client.trees.store.write, outcome.tree, hidden)
    await client.trees.share(client.bus, tree, outcome.tree)
    args = {"command": spec.check, "timeout": spec.timeout}
    ran = output_of(await client.invoke("run_shell", args, tree=tree))
    if ran.get("faithful") is False:
        run.reason = f"the check cannot be trusted in this sandbox: {ran.get('reason')}"
    elif ran["exit_code"] == 0:
        run.status = "passed"
    else:
        run.status = "failed"
        run.reason = run.reason or f"the hidden check exited with {ran['exit_code']}"


def _model(settings: Settings, name: str) -> ModelSettings:
    """That model alone: one standing in for it would be credited to it."""
    table = msgspec.to_builtins(settings.with_model({"name": name}).model)
    own = {key: table[key] for key in ModelChoice.__struct_fields__ if key in table}
    return msgspec.convert(own, ModelSettings)
