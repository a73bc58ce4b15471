"""A description of one command's surroundings, whichever backend provides them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from covey_agents.executor.sandbox.warden.orders import Overlay


@dataclass(frozen=True)
class Mount:
    """Decides for `path` and all below it, except where a deeper mount says otherwise."""

    access: Literal["read", "write", "hide"]
    path: Path
    source: Path | None = None
    """Where the files really are, if not at `path`. Only bubblewrap can move them."""


@dataclass(frozen=True)
class Box:
    cwd: Path
    env: dict[str, str]
    mounts: list[Mount]
    network: bool = False
    overlays: list[Overlay] = field(default_factory=list)
    locks: list[int] = field(default_factory=list)
    """Descriptors to hold open until the command's last process is gone, even if we die."""


def is_within(path: Path, folder: Path) -> bool:
    """As `Path.is_relative_to`, which is many times slower."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def covering(path: Path, mounts: list[Mount]) -> Mount | None:
    """The mount that decides for `path`."""
    above = [mount for mount in reversed(mounts) if is_within(path, mount.path)]
    return max(above, key=lambda mount: len(str(mount.path)), default=None)


def is_shown(path: Path, mounts: list[Mount]) -> bool:
    """Whether these mounts show the host's own `path`."""
    mount = covering(path, mounts)
    return mount is not None and mount.access == "read" and mount.source is None
