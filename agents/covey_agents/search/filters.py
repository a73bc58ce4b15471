"""Which files a search may return: by the caller's filters, and by the policy's path rules."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey_agents.index.languages import LANGUAGES
from covey_agents.index.paths import Role
from covey_agents.index.syntax import language_of
from covey_agents.index.view import TreeIndex
from covey_agents.workspace.paths import globs_under
from covey_protocol.errors import Code, CoveyError
from covey_protocol.policy import Policy, Rule, may_read
from covey_protocol.typed import did_you_mean

Source = Literal["code", "docs", "commits"]

_SOURCES: dict[Role, Source] = {Role.DOC: "docs", Role.COMMIT: "commits"}
_PROSE_LANGUAGES = {"md": "markdown", "mdx": "markdown", "markdown": "markdown", "rst": "rst"}


class Filter(NamedTuple):
    rules: tuple[Rule, ...] = ()
    source: Source | None = None
    path: str = ""
    language: str | None = None


def path_rules(policy: Policy) -> tuple[Rule, ...]:
    return tuple(rule for rule in policy.rules if rule.path)


def source_of(role: Role) -> Source:
    return _SOURCES.get(role, "code")


@lru_cache(maxsize=8)
def allowed_files(index: TreeIndex, wanted: Filter) -> NDArray[np.bool_]:
    """The result is cached, so it must not be changed."""
    tests: list[Callable[[str], bool]] = []
    if wanted.path:
        tests.append(_path_test(wanted.path))
    if wanted.language:
        language = _language_named(wanted.language)
        tests.append(lambda path: _language_of(path) == language)
    if wanted.rules:
        tests.append(partial(may_read, Policy(rules=list(wanted.rules))))
    allowed = index.searchable.copy()
    if wanted.source:
        allowed &= np.isin(index.roles, [r for r in Role if source_of(r) == wanted.source])
    if wanted.source == "commits" and (wanted.path or wanted.language):
        allowed[allowed] = [
            any(all(test(path) for test in tests) for path in index.changed_by(commit))
            for commit in allowed.nonzero()[0].tolist()
        ]
        return allowed
    for test in tests:
        allowed[allowed] = [test(index.paths[file]) for file in allowed.nonzero()[0].tolist()]
    return allowed


def _path_test(pattern: str) -> Callable[[str], bool]:
    """For a file, a folder or a glob, in which `*` crosses folders."""
    is_glob = any(mark in pattern for mark in "*?[{")
    globs = [
        glob.replace("**/", folders)
        for glob in (globs_under("", pattern) if is_glob else ())
        for folders in ("", "*/")
    ]
    return lambda path: (
        f"{path}/".startswith(f"{pattern}/") or any(fnmatchcase(path, glob) for glob in globs)
    )


def _language_of(path: str) -> str | None:
    language = language_of(path) or _PROSE_LANGUAGES.get(path.rpartition(".")[2].lower())
    return "typescript" if language == "tsx" else language


def _language_named(written: str) -> str:
    """A language's name, or one of its extensions."""
    name = {"c++": "cpp", "c#": "csharp"}.get(written.lower(), written.lower())
    known = sorted({*LANGUAGES, *_PROSE_LANGUAGES.values()} - {"tsx"})
    if found := name if name in known else _language_of(f".{name}"):
        return found
    hint = did_you_mean(name, known) or f": use one of {', '.join(known)}"
    raise CoveyError(Code.INVALID_ARGUMENTS, f"unknown language '{written}'{hint}")
