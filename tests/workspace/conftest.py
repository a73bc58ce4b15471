import itertools

import pytest

from covey.patches import Patch
from covey_agents.config.settings import Settings
from covey_agents.config.workspace import WorkspaceSettings
from covey_agents.workspace.snapshot import take_snapshot
from covey_agents.workspace.store import Store
from covey_agents.workspace.view import View


class Bench:
    """A store with no stack: snapshots, and patches made straight from edits."""

    def __init__(self, home):
        self.home, self.store, self._goals = home, Store.at(home), itertools.count()

    def snapshot(self, root, **limits):
        settings = Settings(state=str(self.home), workspace=WorkspaceSettings(**limits))
        return View(self.store, *take_snapshot(self.store, root, settings))

    def files(self, root, **limits):
        entries = self.store.files(self.snapshot(root, **limits).tree)
        return {path: self.store.blob(entry.id) for path, entry in entries.items()}

    def patch(self, root, edits):
        base = self.snapshot(root).tree
        return self.between(root, base, self.store.write(base, edits))

    def between(self, root, base, final):
        return Patch(self.store, root, f"goal{next(self._goals)}", base, final)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "state")
