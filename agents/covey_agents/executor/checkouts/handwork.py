"""Secrets and dependencies that a command wrote by name. No patch holds them."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.kinship import sources_named
from covey_agents.executor.checkouts.products import Supplies
from covey_agents.executor.checkouts.staleness import holds_dependencies
from covey_agents.workspace.disk import read_regular
from covey_agents.workspace.secrets import secret_name

MAX_COMPARED_BYTES = 16 << 20
_PATH = re.compile(r"[\w./@+-]+")


def written_secrets(command: str, files: Path, extras: Iterable[str], since: int) -> Iterator[str]:
    names = set(filter(secret_name, map(posixpath.basename, _PATH.findall(command))))
    for path in extras:
        if posixpath.basename(path) in names and os.lstat(files / path).st_mtime_ns >= since:
            yield path


def patched_dependencies(
    command: str, files: Path, job: Job, supplies: Supplies, since: int
) -> Iterator[str]:
    """Source files that now differ from the user's. One that is only installed again does not."""
    root = os.path.realpath(job.workspace.root)
    for word in filter(sources_named, set(_PATH.findall(command))):
        path = os.path.relpath(os.path.realpath(Path(root, word)), root)  # pnpm's are links.
        for product, origin in job.origins.items():
            if path.startswith(f"{product}/") and holds_dependencies(origin / product):
                theirs = origin / path
                ours = files / path if os.path.lexists(files / path) else supplies.as_seen(theirs)
                if _differ(theirs, ours) and ours.lstat().st_mtime_ns >= since:
                    yield path


def _differ(one: Path, other: Path) -> bool:
    with suppress(OSError):  # One is absent, or is a link.
        return read_regular(one, MAX_COMPARED_BYTES) != read_regular(other, MAX_COMPARED_BYTES)
    return False
