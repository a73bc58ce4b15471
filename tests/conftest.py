"""Fixtures that run Covey for real: a nats-server and agent processes."""

import itertools
import os
import re
from pathlib import Path

import pytest

from covey import Client
from covey_agents.programs import provide
from covey_protocol.errors import CoveyError
from tests.support.stack import Home, git, write_files

# No test may use a key, an endpoint or a setting of whoever runs it.
FOREIGN = re.compile(r"COVEY_(?!TEST_)|GIT_|.*(API_KEY|_TOKEN|BASE_URL|API_BASE|_HOST)$")
PROGRAMS = Path(__file__).parents[1] / ".programs_cache"


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(FOREIGN.match, list(os.environ)):
            patch.delenv(name)
        patch.setenv("COVEY_HOME", str(tmp_path_factory.mktemp("shared") / "home"))
        patch.setenv("COVEY_EMBEDDINGS", "off")
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        # Fetched once for all the stacks of all runs, if the machine lacks them.
        provide("nats-server", PROGRAMS)
        try:
            provide("bwrap", PROGRAMS)
        except CoveyError as error:
            print(f"no bubblewrap: {error}")
        patch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{PROGRAMS / 'bin'}")
        yield


@pytest.fixture(scope="session")
def stack(_environment):
    """The local stack that tests share. One that kills or reconfigures agents takes `own_stack`."""
    home = Home(os.environ["COVEY_HOME"])
    started = home("up")
    assert started.code == 0, started.stderr
    yield home
    home.close()


@pytest.fixture
def covey(stack):
    """Runs the CLI on the shared stack: `covey("ask", "why?", "--json", cwd=repo).json`."""
    return stack


@pytest.fixture
def own_stack(tmp_path, monkeypatch):
    """A COVEY_HOME for this test alone, which `Client` uses too. It starts on first use."""
    home = Home(tmp_path / "covey-home")
    monkeypatch.setenv("COVEY_HOME", str(home.path))
    yield home
    home.close()


@pytest.fixture
def make_repo(tmp_path):
    """Makes a git repository with one commit, from `{path: text or bytes}`."""
    numbers = itertools.count()

    def make(files, commit=True):
        root = tmp_path / f"repo{next(numbers)}"
        root.mkdir()
        git(root, "init", "-q")
        write_files(root, files)
        if commit:
            git(root, "add", "-A")
            git(root, "commit", "-q", "--allow-empty", "-m", "Start")
        return root

    return make


@pytest.fixture
def client(stack):
    """`async with client(repo) as covey:` on the shared stack."""
    return Client
