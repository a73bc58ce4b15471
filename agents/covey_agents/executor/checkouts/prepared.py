"""The dependencies that a project's setup command installed on this machine."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import msgspec

from covey_agents.executor.checkouts import disk
from covey_agents.executor.checkouts.job import Job
from covey_agents.executor.checkouts.staleness import may_be_output
from covey_agents.workspace.disk import digest, replace_file
from covey_agents.workspace.names import any_of
from covey_agents.workspace.products import CACHES
from covey_agents.workspace.store import Store
from covey_protocol.workspace import Workspace

LOCKFILES = any_of(
    "*.lock *.lockb *-lock.json *-lock.yaml *.lock.json npm-shrinkwrap.json package.json go.mod "
    "go.sum requirements*.txt constraints*.txt pylock*.toml pyproject.toml setup.py setup.cfg "
    "Pipfile environment.y*ml Gemfile Cargo.toml pom.xml *.gradle *.gradle.kts composer.json"
)


class Installed(msgspec.Struct):
    products: list[str]
    tree: str | None
    """What the command ran on, if it built more than dependencies."""


class Prepared:
    """A checkout of its own, which stays where the command ran: a virtualenv cannot be moved."""

    def __init__(self, home: Path, store: Store, workspace: Workspace, base: str, backend: str):
        key = digest(workspace.repo, workspace.setup or "", backend, _lockfiles(store, base))
        self._store = store
        self.folder = disk.area(home, "prepared") / key

    def result(self) -> Installed | None:
        """None until the command has succeeded."""
        try:
            installed = msgspec.json.decode((self.folder / "products").read_bytes(), type=Installed)
        except (FileNotFoundError, msgspec.DecodeError):  # A power cut may have emptied it.
            return None
        (self.folder / "lock").touch()
        # Once that tree has been collected, nothing tells which outputs are out of date.
        return installed if not installed.tree or self._store.renew(installed.tree) else None

    def added_to(self, job: Job) -> Job:
        installed = self.result() or Installed([], None)
        origins = dict.fromkeys(installed.products, self.folder / "files") | job.origins
        home = self.folder / "home"
        return replace(job, origins=origins, prepared_home=home, prepared_tree=installed.tree)

    def save(self, added: list[str], tree: str) -> None:
        paths = [path for path in added if path.isprintable() and not CACHES.match(Path(path).name)]
        has_outputs = any(may_be_output(self.folder / "files" / path) for path in paths)
        self._store.lease(tree)
        installed = Installed(paths, tree if has_outputs else None)
        replace_file(self.folder / "products", msgspec.json.encode(installed))


@lru_cache(maxsize=32)
def _lockfiles(store: Store, tree: str) -> str:
    files = store.files(tree).items()
    return digest(
        *(
            path + entry.id
            for path, entry in files
            if LOCKFILES.match(path.rpartition("/")[2]) or path.startswith("requirements/")
        )
    )
