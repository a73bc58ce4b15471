"""Small questions about names and paths. Pure."""

import fnmatch
import re

RULE_FILES = (".gitignore", ".coveyignore")


def any_of(patterns: str) -> re.Pattern[str]:
    """Matches a name against shell patterns separated by spaces, in any letter case."""
    return re.compile("|".join(map(fnmatch.translate, patterns.split())), re.IGNORECASE)


def folders_above(path: str) -> list[str]:
    """`a/b/c` and `a/b/c/` both give `a/` and `a/b/`."""
    return [path[: n + 1] for n, character in enumerate(path[:-1]) if character == "/"]
