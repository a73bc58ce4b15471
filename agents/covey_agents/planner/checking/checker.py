"""Judges trees by the user's check, or else by the project's own tests."""

import asyncio
import posixpath
import re
from dataclasses import dataclass

from msgspec import structs

from covey_agents.index.paths import Role, module_parts, role_of
from covey_agents.planner import lookups
from covey_agents.planner.checking.reports import failed_tests, ran_no_tests
from covey_agents.planner.checking.runners import Runner, detect
from covey_agents.planner.checking.trials import Bench, Trial
from covey_agents.planner.checking.verdicts import named, tampering_notes, verdict_of, within_reach
from covey_agents.planner.project import Project
from covey_agents.workspace.store import Change
from covey_agents.workspace.trees import Trees
from covey_bus.context import Context
from covey_protocol.answers import Verdict
from covey_protocol.errors import Code, CoveyError

REQUIRED_SECONDS, FOUND_SECONDS = 3600, 300
LARGE_SUITE, LARGE_SUITE_BYTES, NARROWED_TO = 100, 800_000, 20
_MISSING_RUNNER = re.compile(r"No module named '?(?:pytest|django)\b")


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    trial: Trial | None = None


class Checker:
    def __init__(self, ctx: Context, trees: Trees, base: Project) -> None:
        self._ctx, self._trees, self._base = ctx, trees, base
        self._bench = Bench(ctx, trees, base.tree)
        self._runners = detect(base, ctx.workspace.products)

    @property
    def default(self) -> str | None:
        """The command that `plan` gives a model's work."""
        return self._ctx.scope.check or (self._runners[0].command if self._runners else None)

    async def changes(self, tree: str) -> list[Change]:
        await self._trees.fetch(self._ctx.bus, tree)
        return await asyncio.to_thread(self._trees.store.changes, self._base.tree, tree)

    async def check(self, command: str, tree: str) -> Checked:
        changes = await self.changes(tree)
        required = bool(self._ctx.scope.check) or command != self.default
        if required:
            trial = await self._bench.trial(command, tree, REQUIRED_SECONDS)
            verdict = verdict_of(trial, required)
        elif not changes:
            return Checked(Verdict())
        elif isinstance(found := await self._try_runners(tree, changes), str):
            return Checked(Verdict(notes=[f"Not verified: {found}. Name a command with --check."]))
        else:
            runner, trial = found
            verdict = within_reach(verdict_of(trial, required), runner, changes)
        notes = [*verdict.notes, *tampering_notes(changes, trial.command)]
        if trial.after.passed and ran_no_tests(trial.after.output):
            notes.append("The check passed, but it ran no tests.")
        return Checked(structs.replace(verdict, notes=notes), trial)

    async def _try_runners(self, tree: str, changes: list[Change]) -> tuple[Runner, Trial] | str:
        """The first runner that works here, or why none does. The change's language leads."""
        problems, changed = [], [change.path for change in changes]
        for runner in sorted(self._runners, key=lambda each: each.misses(changed)):
            command = await self._command(runner, tree, changes)
            if command is None:
                return "the test suite is large, and no test is known to cover this change"
            try:
                trial = await self._bench.trial(command, tree, FOUND_SECONDS)
            except CoveyError as error:
                if error.code not in (Code.DENIED, Code.NO_SANDBOX):
                    raise
                return f"the tests were not run: {error}"
            if not (problem := _unusable(trial)):
                return runner, trial
            problems.append(f"{named(command)} {problem}")
        return "; ".join(problems)

    async def _command(self, runner: Runner, tree: str, changes: list[Change]) -> str | None:
        if runner.target is None:
            return runner.command
        project = Project(self._trees.store, tree)
        paths = await asyncio.to_thread(lambda: project.paths)
        suite = [path for path in paths if runner.target(path)]
        if len(suite) <= LARGE_SUITE and sum(map(project.size, suite)) <= LARGE_SUITE_BYTES:
            return runner.command
        changed = [change.path for change in changes if change.new]
        by_graph = await lookups.affected_tests(self._ctx, tree, changed)
        known = set(suite)
        ranked = dict.fromkeys([*changed, *_named_after(changed, suite, by_graph), *by_graph])
        return runner.narrowed([path for path in ranked if path in known][:NARROWED_TO])


def _named_after(changed: list[str], suite: list[str], by_graph: list[str]) -> list[str]:
    """`test_hashers.py` for `hashers.py`. Those that the graph also names come first."""
    stems = {module_parts(path)[-1] for path in changed if role_of(path) is Role.SOURCE}
    found = [
        path
        for path in suite
        if re.sub(r"^test_|[._-](?:test|spec)$", "", module_parts(path)[-1]) in stems
        or re.sub(r"_tests?$", "", posixpath.basename(posixpath.dirname(path))) in stems
    ]
    return [path for path in found if path in by_graph] or found


def _unusable(trial: Trial) -> str | None:
    if trial.is_regression:
        return None
    run = trial.after
    # A test that was loaded, and failed, may print the same words.
    loaded = [name for name in failed_tests(run.output) if "._FailedTest" not in name]
    no_runner = _MISSING_RUNNER.search(run.output) and not loaded
    if run.result.get("exit_code") in (126, 127) or no_runner:
        return None if run.passed else "cannot run here"
    return "found no tests" if ran_no_tests(run.output) else None
