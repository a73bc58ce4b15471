"""The `path` of a policy rule: a line of a `.gitignore` at the root, in any letter case."""

import posixpath
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def check(pattern: str) -> None:
    """Refuses what would cover nothing, since a rule that denies would then fail open."""
    if not (pattern.strip() and any(line.include for line in _spec(pattern).patterns)):
        raise ValueError(f"the path {pattern!r} can match nothing; put \\ before a plain !, # or [")


def covers(pattern: str, path: str) -> bool:
    """A pattern that names a folder covers its content."""
    spec, names = _spec(pattern), path.casefold().split("/")
    return any(spec.match_file("/".join(names[:n])) for n in range(len(names), 0, -1))


def is_below(pattern: str, folder: str) -> bool:
    return _line(pattern).removeprefix("/").startswith(f"{folder.casefold()}/")


@lru_cache(maxsize=1024)
def _spec(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # Most policies have no path rule.

    return GitIgnoreSpec.from_lines([_line(pattern)])


def _line(pattern: str) -> str:
    """Without a closing `/`: a path alone does not say whether it is a folder."""
    line = posixpath.normpath(pattern.strip()).casefold()
    if line in (".", "/"):
        return "*"
    return f"/{line}" if pattern.startswith("./") else line
