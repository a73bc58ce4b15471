import asyncio

import pytest

from covey_agents.index.access import Indexes
from covey_agents.indexer.build import Builder
from covey_agents.workspace.store import EMPTY_TREE


class Lab:
    """An index without the bus, for what only a look inside can show."""

    def __init__(self, home):
        self.home, self.indexes = home, Indexes(home)
        self.read = None

    def tree(self, files):
        encoded = {k: v.encode() if isinstance(v, str) else v for k, v in files.items()}
        return self.indexes.store.write(EMPTY_TREE, encoded)

    def index(self, files):
        tree = self.tree(files)
        self.read = asyncio.run(Builder(self.home, self.indexes.store).build(tree))
        return self.indexes.load(tree)


@pytest.fixture
def make_lab(tmp_path_factory):
    return lambda: Lab(tmp_path_factory.mktemp("home"))


@pytest.fixture
def lab(make_lab):
    return make_lab()
