"""The sandboxes: each turns a box into orders for a warden."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from covey_agents.executor.sandbox.box import Box
from covey_agents.executor.sandbox.warden.orders import Orders, Rules

DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
SHARED_MEMORY = Path("/dev/shm")
# Such variables would make bubblewrap itself load a repository's libraries, outside the sandbox.
LOADER_PREFIX = "LD_"


@dataclass(frozen=True)
class Sandbox:
    """What this machine offers, as `probe` found it."""

    name: Literal["bubblewrap", "landlock", "none"]
    detail: str
    """One line for a person: what is in use, or why nothing is."""
    fix: str | None = None
    """How to get a better one."""
    bwrap: Path | None = None
    overlays: bool = False
    abi: int = 0

    @property
    def moves_paths(self) -> bool:
        """Whether the checkout can appear at the repository's own path."""
        return self.bwrap is not None

    def confine(self, orders: Orders, box: Box) -> None:
        if self.bwrap:
            orders["argv"] = [str(self.bwrap), *_bwrap_options(box), "--", *orders["argv"]]
            orders["cwd"], orders["overlays"] = "/", box.overlays
            orders["env"] = {k: v for k, v in box.env.items() if not k.startswith(LOADER_PREFIX)}
        elif self.name == "landlock":
            orders["rules"] = _landlock_rules(box, self.abi)


def _bwrap_options(box: Box) -> Iterator[str]:
    yield from ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent")
    yield from ("--proc", "/proc", "--dev", "/dev")
    if box.network:
        yield "--share-net"
    for name, value in box.env.items():
        if name.startswith(LOADER_PREFIX):
            yield from ("--setenv", name, value)
    sealed = [Path("/")]
    for mount in sorted(box.mounts, key=lambda mount: len(mount.path.parts)):
        path, source = str(mount.path), mount.source or mount.path
        if mount.access == "write":
            yield from ("--bind", str(source), path)
        elif mount.access == "read" and source.is_symlink():
            yield from ("--symlink", str(source.readlink()), path)
        elif mount.access == "read":
            yield from ("--ro-bind-try", str(source), path)
        elif source.is_dir():
            sealed.append(mount.path)
            yield from ("--tmpfs", path)
        else:
            yield from ("--ro-bind", os.devnull, path)
    for folder in sealed:
        yield from ("--remount-ro", str(folder))
    yield from ("--chdir", str(box.cwd))


def _landlock_rules(box: Box, abi: int) -> Rules:
    hidden = {mount.path for mount in box.mounts if mount.access == "hide"}
    above_hidden = {parent for path in hidden for parent in path.parents}
    rules = Rules(abi=abi, read=["/proc"], browse=[], write=[], devices=DEVICES, shared_memory=[])
    # POSIX semaphores live there, and Python's multiprocessing needs them.
    if SHARED_MEMORY not in above_hidden:
        rules["shared_memory"].append(str(SHARED_MEMORY))

    def allow(path: Path) -> None:
        # Landlock has no exceptions: to leave one thing out, list all that is beside it.
        if path in above_hidden:
            rules["browse"].append(str(path))
            for child in path.iterdir() if os.access(path, os.R_OK) else ():
                if child not in hidden:
                    allow(child)
        else:
            rules["read"].append(str(path))

    for mount in box.mounts:
        if mount.access == "read":
            allow(mount.source or mount.path)
        elif mount.access == "write":
            rules["write"].append(str(mount.path))
    return rules
