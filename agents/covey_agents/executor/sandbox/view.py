"""What a command may read of the host: the system and the toolchains. All else is absent."""

# `Path.exists` raises for a folder that is not ours.
# ruff: noqa: PTH110

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from covey_agents.executor.sandbox.box import Mount, is_shown, is_within
from covey_agents.workspace.names import any_of
from covey_agents.workspace.secrets import SECRET_FOLDERS, secret_name

SYSTEM = """/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /snap
    /run/current-system /home/linuxbrew/.linuxbrew /var/cache/fontconfig /var/lib/dpkg"""
SCRATCH = (Path("/tmp"), Path("/var/tmp"), Path("/run"), Path("/dev/shm"))
REGISTRY_CONFIG = any_of("pip.conf .npmrc npmrc .condarc .yarnrc* bunfig.toml uv.toml auth.json")


def system_view() -> list[Mount]:
    return [Mount("read", Path(path)) for path in SYSTEM.split() if os.path.exists(path)]


def host_view(
    toolchains: Iterable[Path], granted: Iterable[Path], homes: list[Path], private: list[Path]
) -> list[Mount]:
    """`granted` is shown as it is. Nothing within a `private` path is shown, whoever asks."""
    mounts = system_view()
    mounts += [Mount("hide", home) for home in homes if home.exists() and is_shown(home, mounts)]
    too_wide = [*homes, *SCRATCH]
    for path in sorted(path for path in toolchains if os.path.exists(path)):
        real = Path(os.path.realpath(path))
        is_wide = any(is_within(folder, real) for folder in too_wide)
        if not is_wide and not any(map(SECRET_FOLDERS.match, real.parts)):
            _show(mounts, path, real, private, credentials_in(real))
    for path in filter(os.path.exists, granted):
        _show(mounts, path, Path(os.path.realpath(path)), private, ())
    hidden = filter(os.path.exists, (*_private_settings(), *private))
    return mounts + [Mount("hide", path) for path in hidden if is_shown(path, mounts)]


def socket_covers(mounts: list[Mount]) -> list[Mount]:
    """A read-only mount does not stop a connection to a socket inside it."""
    covers = []
    rows = (row.split(maxsplit=7) for row in Path("/proc/net/unix").read_bytes().splitlines())
    names = {os.fsdecode(row[7]) for row in rows if row[7:] and row[7].startswith(b"/")}
    for socket in (Path(os.path.realpath(name)) for name in names):
        for mount in mounts:
            source = mount.source or mount.path
            if mount.access == "read" and is_within(socket, source) and os.path.exists(socket):
                covers.append(Mount("hide", mount.path / socket.relative_to(source)))
    return covers


def _show(
    mounts: list[Mount], path: Path, real: Path, private: list[Path], without: Iterable[str]
) -> None:
    if any(is_within(spelling, folder) for folder in private for spelling in (path, real)):
        return
    names = list(without) if not is_within(real, Path("/usr")) else []
    if not is_shown(real, mounts):
        mounts.append(Mount("read", real))
    mounts += (Mount("hide", real / name) for name in names)
    if path != real and not any(is_within(path, mount.path) for mount in mounts):
        mounts.append(Mount("read", path, real))
        mounts += (Mount("hide", path / name, real / name) for name in names)
        inside = (secret for secret in private if is_within(secret, real) and secret.exists())
        mounts += (Mount("hide", path / secret.relative_to(real), secret) for secret in inside)


def credentials_in(folder: Path) -> Iterator[str]:
    for inner in ("", "etc/"):
        with suppress(OSError), os.scandir(folder / inner) as entries:
            for entry in entries:
                name = entry.name
                secret = secret_name(name) or REGISTRY_CONFIG.match(name)
                if (secret or SECRET_FOLDERS.match(name)) and not entry.is_symlink():
                    yield inner + name


@cache
def _private_settings() -> list[Path]:
    """What this user may read in /etc, though others may not: for root, shadow and host keys."""
    found, folders = [], ["/etc"]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_symlink():
                    continue
                if not entry.stat().st_mode & stat.S_IROTH:
                    if os.access(entry, os.R_OK):
                        found.append(Path(entry))
                elif entry.is_dir():
                    folders.append(entry.path)
    return found
