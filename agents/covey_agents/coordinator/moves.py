"""The coordinator's next moves: a pure function of a goal's state."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct

from covey_agents.coordinator.ending import Ending, answers_of, end_of, first_failure
from covey_protocol import keys
from covey_protocol.answers import Answer, Setback, StepAccount, Verdict
from covey_protocol.calls import denial, question_about, ruling_on
from covey_protocol.capability import Route
from covey_protocol.errors import Code, Failure
from covey_protocol.facts import End, Question, Result, Task
from covey_protocol.plan import Step
from covey_protocol.references import as_text, fill
from covey_protocol.revision import Revision
from covey_protocol.state import GoalState

MAX_REPLANS = 2
ACCOUNT_CHARACTERS = 4000
# Another plan would meet the same wall.
NOT_REPLANNED = frozenset(
    {
        *(Code.BUDGET_EXCEEDED, Code.CANCELLED, Code.DENIED, Code.NEEDS_INPUT),
        *(Code.NO_MODEL, Code.PROVIDER_AUTH, Code.PROVIDER_QUOTA, Code.PROVIDER_ERROR),
        *(Code.NO_AGENT, Code.NO_SANDBOX, Code.DEAD_LETTER, Code.PARSE_ERROR),
    }
)

OWN_ROUTES = {
    "plan": Route(role="planner", lane="control", effect="read", delegates=True),
    "check_goal": Route(role="planner", lane="control", effect="read", delegates=True),
    "summarize": Route(role="reasoning", lane="generate", effect="read", delegates=True),
    "merge": Route(role="coordinator", lane="control", effect="read", delegates=True),
}


class Adopt(Struct, frozen=True):
    """Check this plan against the registry, and log what comes of it."""

    revision: int
    plan: Any
    tree: str | None


Move = Task | Question | Result | Adopt | End


class Pending(Exception):
    """What is needed to go on is not in the log yet."""


def next_moves(state: GoalState) -> list[Move]:
    turn = _Turn(state)
    if state.end is None:
        try:
            ending = turn.wind_down(state.halt.error) if state.halt else turn.advance()
            turn.moves.append(end_of(state, ending))
        except Pending:
            pass
    return turn.moves


class _Turn:
    """Reads as the goal's whole story. Each part returns what the log has, or raises `Pending`."""

    def __init__(self, state: GoalState) -> None:
        self.state, self.goal = state, state.goal
        self.moves: list[Move] = []
        self._issued: set[str] = set()

    def advance(self) -> Ending:
        if not self.state.revisions:
            return Ending(self.goal.tree, self._plan(0, self.goal.tree, None))
        revision = self.state.revisions[-1]
        if failure := revision.planned.error or self._refusal_of_plan(revision):
            return Ending(revision.planned.tree, failure)
        self._run_steps(revision)

        tree, conflict = self._merged(revision, revision.settled)
        ending = Ending(tree, first_failure(revision) or conflict)
        if ending.failure is None:
            ending.answer = self._answer(revision, tree)
            self._judge(revision, ending)
        if ending.failure and self._may_replan(revision, ending.failure):
            setback = _setback(revision, ending.failure)
            stuck = self._plan(revision.planned.revision + 1, tree, setback)
            ending.notes.append(f"No other plan was tried: {stuck.message}")
        if ending.failure and ending.failure.code in (Code.PROVIDER_ERROR, Code.NOT_ACHIEVED):
            self._blame_the_setback(revision, ending, ending.failure)
        return ending

    def wind_down(self, reason: Failure) -> Ending:
        """Keeps whatever the steps had changed when they were stopped."""
        if not self.state.revisions:
            return Ending(self.goal.tree, reason)
        revision = self.state.revisions[-1]
        return Ending(self._merged(revision, revision.settled, cleanup=True)[0], reason)

    def _blame_the_setback(self, revision: Revision, ending: Ending, latest: Failure) -> None:
        """If a further plan changed nothing, what is wrong with the patch matters more."""
        planning = self.state.tasks.get(self._key(revision.planned.revision, keys.PLAN))
        if planning and planning.args["setback"] and ending.tree == revision.planned.tree:
            ending.failure = msgspec.convert(planning.args["setback"], Setback).failure
            if latest != ending.failure:
                ending.notes.append(f"Another try came to nothing: {latest.message}")

    def _plan(self, number: int, tree: str | None, setback: Setback | None) -> Failure:
        """Leads to a new revision, or returns why there can be none."""
        plan: Any = None if number else self.goal.plan
        if plan is None:
            args = {
                "goal": self.goal.scope.goal_text,
                "kind": self.goal.kind,
                "single_step": self.goal.single_step,
                "attempts": self.goal.attempts,
                "setback": msgspec.to_builtins(setback),
            }
            result = self._call(number, keys.PLAN, "plan", args, tree)
            if result.error:
                return result.error
            plan = result.output
        self.moves.append(Adopt(number, plan, tree))
        raise Pending

    def _refusal_of_plan(self, revision: Revision) -> Failure | None:
        if self.goal.scope.policy.mode != "interactive" or self.goal.kind == "ask":
            return None
        question = Question(
            key=self._key(revision.planned.revision, keys.PLAN_APPROVAL),
            reason="interactive mode asks before a plan runs",
            capability="plan",
            args=msgspec.to_builtins(revision.planned.plan),
        )
        return self._refusal(question)

    def _refusal(self, question: Question) -> Failure | None:
        if not self.goal.scope.policy.patience:
            return Failure(Code.DENIED, f"{question.reason}, and nobody is there to approve it")
        if decision := self.state.decisions.get(question.key):
            return None if decision.granted else denial(question, decision)
        if question.key not in self.state.questions:
            self.moves.append(question)
        raise Pending

    def _run_steps(self, revision: Revision) -> None:
        for step in revision.ready.values():
            try:
                self.moves.append(self._start(revision, step))
            except Pending:
                continue
        if revision.ready or revision.running:
            raise Pending

    def _start(self, revision: Revision, step: Step) -> Task | Result:
        key = self._key(revision.planned.revision, step.id, revision.attempts.get(step.id, 0))
        tree, failure = self._merged(revision, step.needs)
        route = revision.planned.routes[step.capability]
        outputs = {need: revision.settled[need].result.output for need in step.needs}
        task = Task(
            goal=self.goal.id,
            key=key,
            capability=step.capability,
            args=fill(step.args, outputs, route) if outputs else step.args,
            route=route,
            scope=self.goal.scope,
            tree=tree,
            timeout=step.timeout or route.timeout,
            agent=step.agent,
            labels=step.labels,
        )
        if failure is None and (ruling := ruling_on(task)).action != "allow":
            if ruling.action == "ask":
                failure = self._refusal(question_about(task, ruling.reason))
            else:
                failure = Failure(Code.DENIED, ruling.reason)
        return Result(key=key, error=failure) if failure else task

    def _merged(
        self, revision: Revision, names: Iterable[str], cleanup: bool = False
    ) -> tuple[str | None, Failure | None]:
        """The tree that has the changes of all these steps and of all that they needed."""
        start = revision.planned.tree
        if start is None or not (wanted := revision.changes_in(names := sorted(names))):
            return start, None
        fullest = max((revision.settled[n] for n in names), key=lambda s: s.changes.bit_count())
        if fullest.changes == wanted:
            return fullest.after, None
        name = f"{keys.MERGE}-{sha256(hex(wanted).encode()).hexdigest()[:10]}"
        number = revision.planned.revision
        known = self.state.results.get(self._key(number, name))
        if known is None or (cleanup and known.error):
            changes = [
                self._change(revision, step, redo=not cleanup)
                for step in revision.steps_in(wanted & ~fullest.changes)
            ]
            name += "-final" if cleanup else ""
            known = self._call(number, name, "merge", {"changes": changes}, fullest.after, cleanup)
        return known.tree or fullest.after, known.error

    def _change(self, revision: Revision, step: Step, redo: bool) -> dict[str, Any]:
        settled, route = revision.settled[step.id], revision.planned.routes[step.capability]
        change: dict[str, Any] = {"step": step.id, "before": settled.before, "after": settled.after}
        if redo and route.rebases and settled.result.error is None:
            outputs = {need: revision.settled[need].result.output for need in step.needs}
            change |= {"capability": step.capability, "args": fill(step.args, outputs, route)}
        return change

    def _answer(self, revision: Revision, tree: str | None) -> Answer | None:
        answers = answers_of(revision)
        if len(answers) > 1 and self.goal.scope.model and not self.goal.own_plan:
            results = {name: answer.answer for name, answer in answers.items()}
            args = {"question": self.goal.scope.goal_text, "results": results}
            result = self._call(revision.planned.revision, keys.SUMMARY, "summarize", args, tree)
            if result.error is None:
                return msgspec.convert(result.output, Answer)
        return None

    def _judge(self, revision: Revision, ending: Ending) -> None:
        plan, goal = revision.planned.plan, self.goal
        check = goal.scope.check or plan.check
        if goal.kind == "ask" or not (check or (plan.criteria and not goal.own_plan)):
            return
        answers = [ending.answer] if ending.answer else answers_of(revision).values()
        args = {
            "goal": goal.scope.goal_text,
            "criteria": [] if goal.own_plan else plan.criteria,
            "check": check,
            "base": goal.base,
            "answer": "\n\n".join(answer.answer for answer in answers),
        }
        result = self._call(revision.planned.revision, keys.CHECK, "check_goal", args, ending.tree)
        verdict = Verdict(failure=result.error)
        if result.error is None:
            verdict = msgspec.convert(result.output, Verdict)
        ending.verified, ending.failure = verdict.verified, verdict.failure
        ending.notes += verdict.notes

    def _may_replan(self, revision: Revision, failure: Failure) -> bool:
        return (
            revision.planned.plan.replan
            and not self.goal.own_plan
            and revision.planned.revision < MAX_REPLANS
            and failure.code not in NOT_REPLANNED
        )

    def _call(
        self,
        number: int,
        name: str,
        capability: str,
        args: dict[str, Any],
        tree: str | None,
        cleanup: bool = False,
    ) -> Result:
        key = self._key(number, name)
        if key in self.state.results:
            return self.state.results[key]
        if key not in self.state.tasks and key not in self._issued:
            self._issued.add(key)
            self.moves.append(
                Task(
                    goal=self.goal.id,
                    key=key,
                    capability=capability,
                    args=args,
                    route=OWN_ROUTES[capability],
                    scope=self.goal.scope,
                    tree=tree,
                    cleanup=cleanup,
                )
            )
        raise Pending

    def _key(self, number: int, name: str, attempt: int = 0) -> str:
        return keys.step_key(self.goal.run, number, name, attempt)


def _setback(revision: Revision, failure: Failure) -> Setback:
    accounts = {
        name: StepAccount(
            as_text(step.result.output or "")[:ACCOUNT_CHARACTERS],
            step.result.error and step.result.error.brief(),
        )
        for name, step in sorted(revision.settled.items())
    }
    return Setback(revision.planned.plan, failure, accounts)
