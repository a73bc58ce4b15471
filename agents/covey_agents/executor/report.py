"""What `run_shell` says of a command that has ended. Pure."""

from typing import Any

from covey_agents.config.sandbox import SandboxSettings
from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.stage import Aftermath
from covey_agents.executor.sandbox.process import MAX_OUTPUT_BYTES, Run, memory_limit
from covey_agents.workspace.wording import shown, some

MAX_LISTED, MAX_LINE = 20, 200


def output_of(state: Run) -> dict[str, Any]:
    result = {
        "exit_code": state.exit_code,
        "stdout": str(state.stdout),
        "stderr": str(state.stderr),
    }
    return result | ({"truncated": True} if state.stdout.cut or state.stderr.cut else {})


def remarks(
    job: Job, state: Run, after: Aftermath, timeout: float, limits: SandboxSettings
) -> dict[str, Any]:
    """The fields that are there only when they apply."""
    reasons = {
        "timeout": f"it ran for over {timeout:g} s",
        "memory": f"it used over {memory_limit(limits) >> 20} MB (sandbox.memory_mb)",
        "processes": f"it had over {limits.processes} processes (sandbox.processes)",
        "output": f"it printed over {MAX_OUTPUT_BYTES >> 20} MB",
    }
    withheld = [path for path in job.workspace.withheld if path not in job.origins]
    fields = {
        "stopped": reasons.get(state.stopped or ""),
        "timed_out": state.stopped == "timeout",
        "changed": _listed(after.changed),
        "not_staged": _listed(after.refused),
        "stale_products_removed": _listed(after.stale) if state.exit_code else None,
        "withheld": _listed(withheld) if state.exit_code else None,
    }
    return {name: value for name, value in fields.items() if value}


def lacking(denied: list[str]) -> str | None:
    """A check that ran without some of the tree's files may have skipped tests."""
    if not denied:
        return None
    return (
        f"a policy rule kept {some(denied, 3)} from it; "
        'one with capability = "read_file" would leave commands alone'
    )


def summary(command: str, result: dict[str, Any]) -> str:
    """A failure, in one line."""
    what = " ".join(command.split())
    what = f"`{what[:77]}...`" if len(what) > 80 else f"`{what}`"
    ending = f"exited with {result['exit_code']}"
    if "stopped" in result:
        ending = f"was stopped because {result['stopped']}"
    line = last_line(result["stderr"]) or last_line(result["stdout"])
    parts = [f"{what} {ending}: {line}" if line else f"{what} {ending}"]
    if "withheld" in result:
        parts.append(f"withheld from it: {some(result['withheld'], 5)}")
    if "stale_products_removed" in result:
        parts.append(f"out of date, so removed: {some(result['stale_products_removed'], 5)}")
    if "setup" in result:
        parts.append(result["setup"])
    return "; ".join(parts)


def last_line(text: str) -> str:
    lines = text.rstrip()[-MAX_LINE:].splitlines()
    return "".join(filter(str.isprintable, lines[-1])).strip() if lines else ""


def _listed(paths: list[str]) -> list[str]:
    more = [f"and {len(paths) - MAX_LISTED} more"] if len(paths) > MAX_LISTED else []
    return [*map(shown, paths[:MAX_LISTED]), *more]
