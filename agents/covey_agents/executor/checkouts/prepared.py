"""The dependencies that a project's setup command installed on this machine."""

import json
from functools import lru_cache
from pathlib import Path

from covey_agents.executor.checkouts import disk
from covey_agents.workspace.disk import replace_file
from covey_agents.workspace.products import CACHES
from covey_agents.workspace.secrets import any_of
from covey_agents.workspace.store import Store
from covey_protocol.workspace import Workspace

LOCKFILES = any_of(
    "*.lock *.lockb *-lock.json *-lock.yaml *.lock.json npm-shrinkwrap.json package.json go.mod "
    "go.sum requirements*.txt constraints*.txt pylock*.toml pyproject.toml setup.py setup.cfg "
    "Pipfile environment.y*ml Gemfile Cargo.toml pom.xml *.gradle *.gradle.kts composer.json"
)


class Prepared:
    """A checkout of its own, which stays where the command ran: a virtualenv cannot be moved."""

    def __init__(self, home: Path, store: Store, workspace: Workspace, base: str, backend: str):
        key = disk.digest(workspace.repo, workspace.setup or "", backend, _lockfiles(store, base))
        self.folder = disk.area(home, "prepared") / key

    def products(self) -> dict[str, Path] | None:
        """As `Job.origins`; None until the command has succeeded."""
        try:
            paths = json.loads((self.folder / "products").read_bytes())
        except (FileNotFoundError, ValueError):  # A power cut may have emptied it.
            return None
        (self.folder / "lock").touch()
        return dict.fromkeys(paths, self.folder / "files")

    def save(self, added: list[str]) -> None:
        paths = [path for path in added if path.isprintable() and not CACHES.match(Path(path).name)]
        replace_file(self.folder / "products", json.dumps(paths).encode())


@lru_cache(maxsize=32)
def _lockfiles(store: Store, tree: str) -> str:
    files = store.files(tree).items()
    return disk.digest(
        *(
            path + entry.id
            for path, entry in files
            if LOCKFILES.match(path.rpartition("/")[2]) or path.startswith("requirements/")
        )
    )
