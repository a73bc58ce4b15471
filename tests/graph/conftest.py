"""The graph on a real object store. `«old»` in a source marks what a rename must change."""

import re
from textwrap import dedent

import pytest

from covey_agents.index.graph.ask.questions import answer
from covey_agents.index.graph.cache import Graphs
from covey_agents.index.graph.rename.renaming import rename
from covey_agents.workspace.store import EMPTY_TREE, Store

MARK = re.compile("«(.*?)(?:→(.*?))?»")


class Project:
    def __init__(self, graphs, files):
        self.graphs, self.store = graphs, graphs.store
        self.marked = {path: dedent(text) for path, text in files.items() if isinstance(text, str)}
        plain = {path: MARK.sub(r"\1", text).encode() for path, text in self.marked.items()}
        self.tree = self.store.write(EMPTY_TREE, files | plain)

    def ask(self, query, symbol="", path=None, limit=None):
        return answer(self.graphs.open(self.tree), query, symbol, path, limit)

    def names(self, query, symbol="", path=None):
        """The results' symbols. A guessed one ends in `?`."""
        return [each.symbol + "?" * each.guessed for each in self.ask(query, symbol, path).results]

    def rename(self, old, new="fresh", **options):
        return rename(self.graphs, self.tree, old, new, **options)

    def check_rename(self, old, new="fresh", **options):
        """Returns the (path, line, reason) of all that was left undecided."""
        renamed = self.rename(old, new, **options)
        for path, text in self.marked.items():
            after = self.store.read(renamed.tree, renamed.moved.get(path, path)).decode()
            assert after == MARK.sub(lambda found: found[2] or new, text), path
        return [(each.path, each.line, each.reason) for each in renamed.undecided]


@pytest.fixture(scope="session")
def graphs(tmp_path_factory):
    return Graphs(Store.at(tmp_path_factory.mktemp("graph")))


@pytest.fixture
def project(graphs):
    return lambda files: Project(graphs, files)
