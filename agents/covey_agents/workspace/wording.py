"""Names and counts, as messages show them."""

import os
from collections.abc import Sequence

from covey_protocol.errors import Code, CoveyError


def shown(path: str) -> str:
    """A path that JSON can carry: bytes that are not UTF-8 are spelt `\\xe9`."""
    return os.fsencode(path).decode(errors="backslashreplace")


def some(paths: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(paths) - limit} more" if len(paths) > limit else ""
    return ", ".join(map(shown, paths[:limit])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def conflict(paths: list[str]) -> CoveyError:
    return CoveyError(Code.CONFLICT, f"conflicting changes to {some(paths)}", [*map(shown, paths)])
