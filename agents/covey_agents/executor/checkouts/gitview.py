"""A repository for commands, whose one commit is the snapshot.

So `git status` and `git diff` show the staged change, and git can reach neither the user's
repository nor Covey's store.
"""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from covey_agents.executor.checkouts import disk
from covey_agents.workspace.disk import digest, locked
from covey_agents.workspace.store import Store
from covey_protocol.errors import CoveyError
from covey_protocol.workspace import Workspace

CONFIG = "[core]\nbare = false\n[gc]\nauto = 0\n[user]\nname = Covey\nemail = covey@localhost\n"
# A snapshot holds the bytes on disk, which no conversion may make look changed.
ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
ALWAYS_EXCLUDED = ["__pycache__", ".*_cache", ".hypothesis", "node_modules", ".venv", ".tox"]
KEPT_INDEXES = 16
AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "Covey", "EMAIL": "covey@localhost"}.items()
}


class GitView:
    def __init__(self, home: Path, store: Store, workspace: Workspace, base: str) -> None:
        # Older snapshots share the objects, unless they let in a file that is now withheld.
        self._folder = disk.area(home, "git") / digest(workspace.repo, *workspace.withheld)
        self._store, self._base, self._excludes = store, base, workspace.excludes.get("", "")
        self._index = self._folder / f"{base}.index"
        self._commit = self._folder / f"{base}.commit"
        self.objects = self._folder / "objects"

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Holds collection off."""
        while not (lock := disk.try_lock(self._folder, shared=True)):
            time.sleep(0.01)
        with lock:
            os.utime(lock.fileno())
            yield

    def prepare(self) -> None:
        (self.objects / "pack").mkdir(parents=True, exist_ok=True)
        with locked(self._folder / "writing"):
            if not self._index.exists():
                self._add_base()

    def create(self, git_folder: Path, objects_at: Path, excluded: list[str]) -> None:
        """`objects_at` is where a command will find `objects`."""
        for name in ("objects/info", "refs/heads", "info"):
            (git_folder / name).mkdir(parents=True)
        patterns = [re.sub(r"[][*?\\ ]", r"\\\g<0>", f"/{path.rstrip('/')}") for path in excluded]
        for name, text in {
            "HEAD": "ref: refs/heads/covey\n",
            "config": CONFIG,
            "refs/heads/covey": self._commit.read_text(),
            "objects/info/alternates": f"{objects_at}\n",
            "info/attributes": ATTRIBUTES,
            "info/exclude": self._excludes + "\n".join([*ALWAYS_EXCLUDED, *patterns, ""]),
        }.items():
            (git_folder / name).write_bytes(os.fsencode(text))
        shutil.copyfile(self._index, git_folder / "index")

    def _add_base(self) -> None:
        git, scratch = self._store.git, self._folder / "index"
        indexes = sorted(self._folder.glob("*.index"), key=lambda path: path.stat().st_mtime)
        known = [f"^{path.stem}" for path in indexes[-1:] if self._store.has(path.stem)]
        pack = ("pack-objects", "-q", "--revs", "--window=0", str(self.objects / "pack" / "pack"))
        try:
            git.run(*pack, stdin="\n".join([self._base, *known, ""]).encode())
        except CoveyError:  # Part of the earlier snapshot has been collected.
            git.run(*pack, stdin=f"{self._base}\n".encode())
        places = {"GIT_OBJECT_DIRECTORY": str(self.objects), "GIT_INDEX_FILE": str(scratch)}
        own = replace(git, extra_env={**git.extra_env, **AUTHOR, **places})
        self._commit.write_bytes(own.run("commit-tree", "-m", "Snapshot", self._base))
        scratch.with_suffix(".lock").unlink(missing_ok=True)
        own.run("read-tree", self._base)
        scratch.replace(self._index)
        for old in indexes[:-KEPT_INDEXES]:
            old.unlink()
            old.with_suffix(".commit").unlink()
