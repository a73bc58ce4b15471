"""Puts a fixture's repository on disk. Its source is only ever read."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from covey.evaluation.fixture import Fixture
from covey_agents.workspace.disk import locked
from covey_agents.workspace.git import Git
from covey_agents.workspace.snapshot import find_root
from covey_protocol.errors import Code, CoveyError

_URL = re.compile(r"(?:https?|ssh|git|file)://|\w+@[\w.-]+:")


def lay_out(fixture: Fixture, scratch: Path, home: Path) -> Path:
    """The folder to run the goal on. `scratch` does not exist yet."""
    spec = fixture.spec
    if spec.repo and _URL.match(spec.repo):
        _check_out(_mirror(spec.repo, home), spec.revision or "HEAD", scratch)
    elif spec.repo:
        folder = (fixture.path.parent / Path(spec.repo).expanduser()).resolve()
        if not folder.is_dir():
            raise CoveyError(Code.INVALID_INPUT, f"no such folder: {folder}")
        if spec.revision:
            _check_out(folder, spec.revision, scratch)
        elif spec.files or fixture.path.is_relative_to(folder) or find_root(folder) != folder:
            _copy(folder, scratch, secret=fixture.path)
        else:
            # In place, so that its commands have the dependencies that are installed there.
            return folder
    scratch.mkdir(exist_ok=True)
    for name, text in spec.files.items():
        path = scratch / name
        if not path.resolve().is_relative_to(scratch.resolve()):
            raise CoveyError(Code.INVALID_INPUT, f"{name} is a link out of the repository")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    if not (scratch / ".git").exists():
        _git("init", "--quiet", str(scratch))
    return scratch


def _copy(folder: Path, target: Path, secret: Path) -> None:
    """Without the fixtures, which hold the hidden checks."""
    hidden = secret if secret.parent == folder else secret.parent

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if name == ".git" or Path(parent, name) == hidden]

    shutil.copytree(folder, target, symlinks=True, ignore=left_out)


def _check_out(repository: Path, revision: str, target: Path) -> None:
    try:
        wanted = f"{revision}^{{commit}}"
        commit = _git("-C", str(repository), "rev-parse", "--verify", "--end-of-options", wanted)
    except CoveyError:
        raise CoveyError(Code.INVALID_INPUT, f"{repository} has no commit {revision!r}") from None
    # With no remote called `origin`, it shares no memories with its source or with another run.
    options = ("--quiet", "--shared", "--no-checkout", "--origin", "fixture")
    _git("clone", *options, "--", str(repository), str(target))
    Git.of(target).run("-c", "core.autocrlf=false", "checkout", "--quiet", "--detach", commit)


def _mirror(url: str, home: Path) -> Path:
    """One clone of each remote repository, kept for later evaluations."""
    folder = home / "evaluation"
    folder.mkdir(parents=True, exist_ok=True)
    mirror = folder / f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.git"
    with locked(mirror.with_suffix(".lock")):
        if not mirror.exists():
            with tempfile.TemporaryDirectory(dir=folder) as partial:
                _git("clone", "--quiet", "--bare", "--", url, f"{partial}/clone")
                Path(partial, "clone").rename(mirror)
    return mirror


def _git(*args: str) -> str:
    """Unlike a snapshot's git, this one may use a transport."""
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        env.pop(name, None)
    done = subprocess.run(
        ["git", *args], env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        raise CoveyError(Code.IO_ERROR, f"git failed: {' '.join(done.stderr.split())[:300]}")
    return done.stdout.strip()
