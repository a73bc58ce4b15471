"""What a repository's `covey.toml` may set. Anyone may have written it, so it can only tighten."""

from typing import Any

import msgspec

from covey_agents.config.settings import Settings
from covey_protocol.budget import Budget
from covey_protocol.errors import Code, CoveyError

# Both run only inside the sandbox.
COMMANDS = ("check", "setup")


def tighten(
    values: dict[str, Any], user: Settings, project: dict[str, Any], source: str
) -> dict[str, Any]:
    """The user's `values` with the project's on top."""
    if forbidden := sorted(project.keys() - {*COMMANDS, "budget", "policy"}):
        raise _refusal(source, f"set '{forbidden[0]}'")
    merged = values | {key: project[key] for key in COMMANDS if key in project}

    budget = msgspec.structs.asdict(user.budget)
    asked = msgspec.convert(project.get("budget", {}), Budget, strict=False)
    for key in project.get("budget", {}):
        budget[key] = min(budget[key], getattr(asked, key))
    merged["budget"] = budget

    policy = project.get("policy", {})
    rules = policy.get("rules", [])
    if any(rule["action"] == "allow" for rule in rules):
        raise _refusal(source, "add a rule that allows")
    merged["policy"] = {
        "mode": "interactive" if policy.get("mode") == "interactive" else user.policy.mode,
        "rules": [*msgspec.to_builtins(user.policy.rules), *rules],
    }
    return merged


def _refusal(source: str, what: str) -> CoveyError:
    return CoveyError(
        Code.INVALID_CONFIG, f"{source}: a repository cannot {what}; only your own config.toml can"
    )
