"""Finds the compilers and interpreters that a user's shell would run, wherever they live."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

# Version managers keep programs off PATH and reach them through shims.
HOME_TOOLCHAINS = """.pyenv .local/share/uv/python .local/share/uv/tools .local/share/pipx
    .local/pipx .nvm .volta .fnm .local/share/fnm .bun .deno/bin .rustup .cargo/bin .cargo/env
    .asdf .local/share/mise .rbenv .rvm .sdkman .ghcup .cache/node/corepack .cache/ms-playwright
    .cache/pypoetry/virtualenvs .local/share/virtualenvs .local/share/hatch/env .gradle/jdks"""
# Builds read these, and write to them when they fetch. Their neighbours hold registry tokens.
PACKAGE_CACHES = """.cargo/registry .cargo/git go/pkg/mod .m2/repository .gradle/caches
    .gradle/wrapper .nuget/packages"""
ROOT_VARIABLES = """VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR VOLTA_HOME RUSTUP_HOME GOROOT
    GOMODCACHE JAVA_HOME GEM_HOME GEM_PATH RBENV_ROOT DOTNET_ROOT PYTHONPATH NODE_PATH
    LD_LIBRARY_PATH"""
# A folder that holds one of these is a toolchain through and through.
PREFIX_MARKS = ("pyvenv.cfg", "conda-meta", "release", "VERSION", "shims")
PREFIX_PARTS = ("lib", "lib64", "libexec", "include", "share")
PACKAGED = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
MAX_LINKS = 8
IN_A_BIN = re.compile(r"""(?<![^\s"'=;&|(])(/[^\s"':;&|()\0]{1,1000})/bin/\w""")


def toolchain_paths(env: Mapping[str, str], home: Path, venvs: list[Path]) -> set[Path]:
    """What must be readable for the programs on PATH, and in these virtualenvs, to run."""
    found = {home / name for name in HOME_TOOLCHAINS.split()}
    for variable in ROOT_VARIABLES.split():
        found.update(folders_in(env.get(variable, "")))
    for cargo in set(folders_in(env.get("CARGO_HOME", ""))) - {home / ".cargo"}:
        found.update(cargo / name for name in ("bin", "registry", "git"))
    on_path = [folder for folder in folders_in(env.get("PATH", "")) if str(folder) not in PACKAGED]
    waiting, seen = {*on_path, *(venv / "bin" for venv in venvs)}, set[Path]()
    for _ in range(MAX_LINKS):
        seen |= waiting
        waiting = {target for folder in waiting for target in _linked_folders(folder)} - seen
    for folder in seen:
        found.update(_with_prefix(folder, home))
    return found


def venvs_named(command: str) -> set[Path]:
    """The virtualenvs whose programs a command runs by their full path."""
    named = (Path(os.path.normpath(folder)) for folder in IN_A_BIN.findall(command))
    return set(filter(is_venv, named))


def folders_in(value: str) -> list[Path]:
    return [Path(os.path.normpath(part)) for part in value.split(":") if part.startswith("/")]


def is_venv(folder: Path) -> bool:
    return os.access(folder / "pyvenv.cfg", os.F_OK)


def _with_prefix(folder: Path, home: Path) -> Iterator[Path]:
    yield folder
    prefix = folder.parent
    if folder.name not in ("bin", "sbin", "shims", "condabin"):
        return
    if prefix in (home, home / ".local"):  # Its `share` holds every application's private data.
        yield prefix / "lib"
    elif any(os.access(prefix / mark, os.F_OK) for mark in PREFIX_MARKS) and not os.access(
        prefix / ".env", os.F_OK
    ):
        yield prefix
    else:
        yield from (prefix / part for part in PREFIX_PARTS)


def _linked_folders(folder: Path) -> set[Path]:
    """The `bin` folders that this one's links lead to.

    Only those: a repository may bring a virtualenv of its own making.
    """
    try:
        with os.scandir(folder) as entries:
            links = [os.readlink(entry) for entry in entries if entry.is_symlink()]  # noqa: PTH115
    except OSError:
        return set()
    parents = {link.rpartition("/")[0] for link in links} - {""}
    targets = {Path(os.path.normpath(folder / parent)) for parent in parents}
    targets |= {Path(os.path.realpath(folder))}
    return {
        target
        for target in targets
        # Through /proc, a path into the repository could pass for one outside it.
        if str(target) not in PACKAGED and not str(target).lstrip("/").startswith(("proc/", "dev/"))
        if Path(os.path.realpath(target)).name == "bin"
    }
