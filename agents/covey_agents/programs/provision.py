"""Where a program comes from, in order of preference."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from covey_agents.programs import sources
from covey_protocol.errors import Code, CoveyError

Version = tuple[int, ...]

# Debian puts nats-server here, off an ordinary user's PATH.
SYSTEM_FOLDERS = ["/usr/sbin"]


class Program(NamedTuple):
    package: str
    oldest: Version
    missing: Code
    sources: tuple[sources.Source, ...]


PROGRAMS = {
    "nats-server": Program(
        "nats-server",
        (2, 9, 10),
        Code.BUS_UNAVAILABLE,
        (sources.distribution_package, sources.nats_release),
    ),
    "bwrap": Program("bubblewrap", (0, 4, 0), Code.NO_SANDBOX, (sources.distribution_package,)),
}


def version_of(program: Path) -> Version:
    """What `program --version` says; empty if it does not run."""
    try:
        said = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    match = re.search(rb"(\d+)\.(\d+)\.(\d+)", said)
    return tuple(map(int, match.groups())) if match else ()


def find(name: str, home: Path) -> Path | None:
    """The first copy of the program that is new enough. Downloads nothing."""
    for folder in (*os.get_exec_path(), *SYSTEM_FOLDERS, str(home / "bin")):
        path = Path(folder, name)
        # A relative entry on PATH would run whatever the current repository holds.
        if path.is_absolute() and os.access(path, os.X_OK) and _new_enough(path, name):
            return path
    return None


def provide(name: str, home: Path, announce: Callable[[str], object] = lambda _: None) -> Path:
    """The program's path, after fetching it if this machine has no usable copy."""
    if found := find(name, home):
        return found
    from filelock import FileLock

    folder = home / "bin"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f".{name}.lock"):
        if found := find(name, home):
            return found
        for abandoned in folder.glob(f".{name}-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        announce(f"Fetching {name} into {folder} (once)")
        return _fetch(name, folder)


def _fetch(name: str, folder: Path) -> Path:
    program = PROGRAMS[name]
    oldest = ".".join(map(str, program.oldest))
    reasons = []
    for source in program.sources:
        with tempfile.TemporaryDirectory(prefix=f".{name}-", dir=folder) as scratch:
            try:
                fetched = source(name, program.package, Path(scratch))
            except sources.Unavailable as error:
                reasons.append(str(error))
                continue
            # Never set-uid, whatever the package says.
            fetched.chmod(0o755)
            if _new_enough(fetched, name):
                return fetched.replace(folder / name)
            reasons.append("the copy that was fetched is too old or does not run here")
    raise CoveyError(
        program.missing,
        f"{name} is missing and could not be fetched ({'; '.join(reasons)}): "
        f"install {program.package} {oldest} or later and put it on PATH",
    )


def _new_enough(path: Path, name: str) -> bool:
    return version_of(path) >= PROGRAMS[name].oldest
