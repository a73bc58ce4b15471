"""What a trial means for the goal, in words for the user."""

import posixpath
import re
from collections.abc import Sequence

from covey_agents.index.paths import Role, role_of
from covey_agents.planner.checking.runners import Runner
from covey_agents.planner.checking.trials import Trial
from covey_agents.workspace.store import Change
from covey_agents.workspace.wording import counted, some
from covey_protocol.answers import Verdict
from covey_protocol.errors import Code, Failure

LISTED = 5
SHOWN_COMMAND = 120
# Files that decide what a test command does, by a word in that command.
STEERING = {
    "pytest": ("conftest.py", "pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml"),
    "make": ("Makefile",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}


def verdict_of(trial: Trial, required: bool) -> Verdict:
    """A check that the user `required` must pass. One that was only found must not get worse."""
    name = named(trial.command)
    if trial.after.passed:
        return _passed(trial, name, required)
    message = f"the check {name} {trial.after.ending}{_comparison(trial)}{_hindrances(trial)}"
    if not required and not trial.is_regression:
        return Verdict(notes=[f"Not verified: {message}{_last_words(trial)}."])
    details = trial.after.result | trial.failures
    details |= {"command": trial.command, "failed_before": trial.failed_before}
    return Verdict(failure=Failure(Code.CHECK_FAILED, message, details))


def within_reach(verdict: Verdict, runner: Runner, changes: Sequence[Change]) -> Verdict:
    """Tests that Covey found vouch only for code in their own language."""
    changed = [change.path for change in changes]
    if not (verdict.verified and (untested := runner.untested(changed))):
        return verdict
    gap = f"for another language than {some(untested, LISTED)}"
    if runner.misses(changed):
        note = f"Not verified: {named(runner.command)} passed, but it is {gap}."
        return Verdict(notes=[f"{note} Name a command with --check."])
    return Verdict(verified=True, notes=[*verdict.notes, f"Those tests are {gap}."])


def named(command: str) -> str:
    line = " ".join(command.split())
    return f"`{line if len(line) <= SHOWN_COMMAND else line[:SHOWN_COMMAND] + '…'}`"


def judges_changed(changes: Sequence[Change], command: str) -> list[str]:
    """The tests, and the files that steer `command`, whose old content the patch gives up."""
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command)}
    steering = {name for word in words for name in STEERING.get(posixpath.basename(word), ())}
    scripts = {word for word in words if re.search(r"check|test|verify|\.sh$", word)}
    return [
        path
        for path, old, _ in changes
        if path in scripts
        or posixpath.basename(path) in steering
        or (old and role_of(path) is Role.TEST)
    ]


def tampering_notes(changes: Sequence[Change], command: str) -> list[str]:
    changed = judges_changed(changes, command)
    added = [c.path for c in changes if role_of(c.path) is Role.TEST and c.path not in changed]
    return [
        f"The patch {verb} tests that judge it: {some(paths)}."
        for verb, paths in (("changes", changed), ("adds", added))
        if paths
    ]


def _passed(trial: Trial, name: str, required: bool) -> Verdict:
    if trial.after.result.get("faithful") is False:
        doubt = trial.after.result.get("reason") or "it may not have read the patched files"
    elif trial.after.rewritten:
        doubt = f"it changed {some(trial.after.rewritten)}, so it did not judge this very patch"
    else:
        return Verdict(
            verified=True, notes=[] if required else [f"Checked with `{trial.command}`."]
        )
    return Verdict(notes=[f"Not verified: the check {name} passed, but {doubt}."])


def _comparison(trial: Trial) -> str:
    failures = trial.failures
    new, old = failures["new_failures"], failures["old_failures"]
    if trial.failed_before and not (old or new):
        if trial.is_regression:
            return "; it failed before the change too, but then it reached its tests"
        return "; it failed before the change too"
    parts = [f"{counted(len(new), 'new failure')} ({some(new, LISTED)})"] if new else []
    if old:
        only = "" if new else "no new failure, only "
        parts.append(f"{only}{len(old)} that failed before the change ({some(old, LISTED)})")
    return f": {', and '.join(parts)}" if parts else "; it passed before the change"


def _last_words(trial: Trial) -> str:
    """Where no test is named, the last line is the likeliest to hold the cause."""
    last = trial.after.output.strip().rpartition("\n")[2].strip()
    return f" ({last[:200]})" if last and not trial.failures["old_failures"] else ""


def _hindrances(trial: Trial) -> str:
    """What the sandbox did that the user's own shell would not have."""
    result, said = trial.after.result, []
    if withheld := result.get("withheld"):
        said.append(f"withheld from it: {some(withheld, LISTED)}")
    if stale := result.get("stale_products_removed"):
        said.append(f"removed as out of date: {some(stale, LISTED)}")
    if setup := result.get("setup"):
        said.append(" ".join(setup.split())[:300])
    return "".join(f"; {each}" for each in said)
