"""Runs a check command on a tree, and tells its new failures from those that were there before."""

import asyncio
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from covey_agents.planner.checking.reports import failed_tests
from covey_agents.workspace.trees import Trees
from covey_bus.calling import output_of
from covey_bus.context import Context


@dataclass(frozen=True)
class Run:
    result: dict[str, Any]
    """As `run_shell` gave it."""
    rewritten: list[str] = field(default_factory=list)
    """The files of the tree that the command itself changed."""

    @property
    def passed(self) -> bool:
        return self.result.get("exit_code") == 0 and not self.timed_out

    @property
    def timed_out(self) -> bool:
        return bool(self.result.get("timed_out"))

    @property
    def output(self) -> str:
        return f"{self.result.get('stdout') or ''}\n{self.result.get('stderr') or ''}"

    @property
    def ending(self) -> str:
        return "ran out of time" if self.timed_out else f"exited with {self.result['exit_code']}"


@dataclass(frozen=True)
class Trial:
    command: str
    after: Run
    before: Run | None
    """On the user's own files. It is run only to explain a failure."""

    @property
    def failed_before(self) -> bool:
        return self.before is not None and not self.before.passed

    @property
    def failures(self) -> dict[str, list[str]]:
        now = set() if self.after.passed else failed_tests(self.after.output)
        then = failed_tests(self.before.output) if self.before and self.failed_before else set()
        return {
            "new_failures": sorted(now - then),
            "old_failures": sorted(now & then),
            "fixed": sorted(then - now) if now else [],
        }

    @property
    def is_regression(self) -> bool:
        if self.after.passed or self.before is None:
            return False
        if self.before.passed:
            return True
        if self.before.timed_out:
            return False
        now, then = failed_tests(self.after.output), failed_tests(self.before.output)
        # If tests were named before and none is now, the run broke before it reached them.
        return bool(now - then or (then and not now))


class Bench:
    def __init__(self, ctx: Context, trees: Trees, base: str) -> None:
        self._ctx, self._trees, self._base = ctx, trees, base
        self._runs: dict[tuple[str, str], Run] = {}
        self._comparing = asyncio.Lock()

    async def trial(self, command: str, tree: str, timeout: float) -> Trial:
        after = await self._run(command, tree, timeout)
        if after.passed:
            return Trial(command, after, None)
        async with self._comparing:
            return Trial(command, after, await self._baseline(command, timeout))

    async def _baseline(self, command: str, timeout: float) -> Run:
        """Run once for the whole goal, unless it broke in a way that a later step may mend."""
        name = f"baseline-{sha256(command.encode()).hexdigest()[:16]}"
        known: dict[str, Any] = await self._ctx.shared(name, {})
        if known:
            return Run(known)
        run = await self._run(command, self._base, timeout)
        if run.passed or failed_tests(run.output):
            await self._ctx.update(name, lambda _: run.result, known)
        return run

    async def _run(self, command: str, tree: str, timeout: float) -> Run:
        if (command, tree) not in self._runs:
            self._ctx.progress(f"running {command}")
            result = await self._ctx.invoke(
                "run_shell", {"command": command, "timeout": timeout}, tree
            )
            output = output_of(result)
            self._runs[command, tree] = Run(output, await self._rewritten(tree, result.tree))
        return self._runs[command, tree]

    async def _rewritten(self, tree: str, left: str | None) -> list[str]:
        if left is None:
            return []
        await self._trees.fetch(self._ctx.bus, left)
        changes = await asyncio.to_thread(self._trees.store.changes, tree, left)
        # Package managers keep their lock files up to date as they go.
        return [c.path for c in changes if c.old and not c.path.endswith((".lock", "-lock.json"))]
