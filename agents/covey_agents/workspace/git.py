"""Runs git so that it starts no hook, filter, monitor or transport, whatever a repository says."""

import os
import subprocess
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from covey_protocol.errors import Code, CoveyError

TIMEOUT_SECONDS = 600
INERT_OPTIONS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
INERT_ENV = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LANGUAGE": "en",
}
NO_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
}


@dataclass(frozen=True)
class Git:
    folder: Path
    """The git directory, or a file that points to it."""
    work_tree: Path | None = None
    extra_env: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, root: Path) -> "Git":
        return cls(root / ".git", root)

    def command(self, *args: str) -> list[str]:
        place = ["-C", str(self.work_tree), "--work-tree=."]
        if self.work_tree is None:  # Git needs a current folder, and ours may have been deleted.
            place = ["-C", str(self.folder)]
        return ["git", "--no-pager", f"--git-dir={self.folder}", *place, *INERT_OPTIONS, *args]

    @property
    def env(self) -> dict[str, str]:
        """Without the `GIT_*` variables that a hook which launched us would have set."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        return {**inherited, **INERT_ENV, **self.extra_env}

    def run(self, *args: str, stdin: bytes = b"", ok: Container[int] = (0,)) -> bytes:
        try:
            done = subprocess.run(
                self.command(*args),
                input=stdin,
                env=self.env,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise CoveyError(Code.IO_ERROR, f"cannot run git: {error}") from None
        if done.returncode not in ok:
            cause = " ".join(done.stderr.decode(errors="replace").split())[:300]
            raise CoveyError(Code.IO_ERROR, f"git failed in {self.folder}: {cause}")
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"", ok: Container[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def head(self) -> str | None:
        """The commit that is checked out, if there is one yet."""
        return self.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1, 128)) or None

    def ignored(self, paths: list[str]) -> set[str]:
        """Those of `paths` that the ignore files cover, tracked or not."""
        # The prefix stops a leading colon from being read as pathspec magic.
        asked = os.fsencode("".join(f"./{path}\0" for path in paths))
        found = self.text("check-ignore", "--no-index", "--stdin", "-z", stdin=asked, ok=(0, 1))
        return {path[2:] for path in found.split("\0")[:-1]}
