"""The one policy: whether a call runs, needs approval or is refused."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

from msgspec import Struct

from covey_protocol import path_patterns

Effect = Literal["read", "write", "execute", "network"]
Action = Literal["allow", "ask", "deny"]
Mode = Literal["auto", "interactive"]

PATH_ARGUMENTS = ("path", "source", "destination")
COMMAND_SEPARATORS = re.compile(r"[;&|\n`()]+")


class Rule(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Applies to a call that matches every field given.

    `path` is a pattern as in `.gitignore`. `capability` and `command` are shell wildcards.
    """

    action: Action
    effect: Effect | None = None
    capability: str | None = None
    path: str | None = None
    command: str | None = None

    def __post_init__(self) -> None:
        if self.path is not None:
            path_patterns.check(self.path)


class Policy(Struct, frozen=True, omit_defaults=True):
    mode: Mode = "auto"
    read_only: bool = False
    rules: list[Rule] = []
    patience: float = 0
    """Seconds that an approval may wait. At 0 nobody is there to ask, so the answer is no."""


class Request(Struct, frozen=True):
    """A call, as the policy sees it."""

    capability: str
    args: Mapping[str, Any]
    effect: Effect
    staged: bool
    """Its writes and commands stay inside the staged tree and the sandbox."""
    delegates: bool = False
    """It acts only through other calls, each of which is judged by itself."""
    root: str = ""
    online: bool = False
    """This call asks for the network, on top of its capability's effect."""
    reached: Sequence[str] = ()
    """Paths from the root that it proves to touch: where links lead, and what it has changed."""


class Ruling(Struct, frozen=True):
    action: Action
    reason: str = ""


ALLOW = Ruling("allow")


def judge(policy: Policy, request: Request) -> Ruling:
    ruling = _by_rules(policy, request)
    if ruling.action == "ask" and not policy.patience:
        return Ruling("deny", f"{ruling.reason}, and nobody is there to approve it")
    return ruling


def may_read(policy: Policy, path: str) -> bool:
    """Whether a file may show in a listing or a search: no path rule keeps it from `read_file`."""
    return not any(_guards(rule, "read_file", path) for rule in policy.rules)


def denies_reading(policy: Policy, capability: str, path: str) -> bool:
    """Whether a path rule keeps the file from a capability that reads it along the way."""
    return any(rule.action == "deny" and _guards(rule, capability, path) for rule in policy.rules)


def _guards(rule: Rule, capability: str, path: str) -> bool:
    if rule.path is None or rule.action == "allow":
        return False
    return _matches(rule, Request(capability, {}, "read", staged=True, reached=[path]))


def _by_rules(policy: Policy, request: Request) -> Ruling:
    name = request.capability
    if policy.read_only and request.effect in ("write", "execute") and not request.delegates:
        return Ruling("deny", f"{name} can change things, and this goal is read-only")
    matching = [rule for rule in policy.rules if _matches(rule, request)]
    # The strictest rule wins, so a repository's rules can only tighten the user's.
    if any(rule.action == "deny" for rule in matching):
        return Ruling("deny", f"a policy rule forbids this use of {name}")
    if any(rule.action == "ask" for rule in matching):
        return Ruling("ask", f"a policy rule asks before this use of {name}")
    # Allowing a command does not hand it the network as well.
    if any(rule.effect == "network" or not request.online for rule in matching):
        return ALLOW
    return _by_default(policy, request)


def _by_default(policy: Policy, request: Request) -> Ruling:
    name = request.capability
    if request.effect == "network" or request.online:
        return Ruling("ask", f"{name} uses the network")
    if request.effect == "read" or request.delegates:
        return ALLOW
    if not request.staged:
        return Ruling("ask", f"{name} has effects outside the staged tree")
    if policy.mode == "interactive":
        return Ruling("ask", f"interactive mode asks before {name}")
    return ALLOW


def _matches(rule: Rule, request: Request) -> bool:
    if rule.effect is not None and rule.effect not in _effects(rule, request):
        return False
    if rule.capability is not None and not fnmatchcase(request.capability, rule.capability):
        return False
    # A rule that permits must cover every part of the call; one that restricts, any part.
    covers = all if rule.action == "allow" else any
    if rule.path is not None:
        # Moving or deleting a folder reaches all that is in it.
        sweeps = rule.action != "allow" and request.effect == "write"
        hits = [path_patterns.covers(rule.path, path) for path in request.reached] + [
            path_patterns.covers(rule.path, path)
            or (sweeps and path_patterns.is_below(rule.path, path))
            for path in _named_paths(request)
        ]
        if not (hits and covers(hits)):
            return False
    if rule.command is not None:
        hits = [_like(part, rule.command) for part in _commands(request)]
        return bool(hits) and covers(hits)
    return True


def _effects(rule: Rule, request: Request) -> set[Effect]:
    effects = {request.effect}
    if request.online:
        effects.add("network")
    # To a rule that guards a path, a command that changed it has written.
    if request.effect == "execute" and request.reached and rule.path and rule.action != "allow":
        effects.add("write")
    return effects


def _like(text: str, pattern: str) -> bool:
    return fnmatchcase(text.casefold(), pattern.casefold())


def _named_paths(request: Request) -> list[str]:
    root = request.root or "/"
    values = (request.args.get(name) for name in PATH_ARGUMENTS)
    return [posixpath.relpath(posixpath.join(root, v), root) for v in values if isinstance(v, str)]


def _commands(request: Request) -> list[str]:
    command = request.args.get("command")
    if not isinstance(command, str):
        return []
    return [" ".join(part.split()) for part in COMMAND_SEPARATORS.split(command) if part.strip()]
