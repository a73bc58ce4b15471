import os
import sys
from pathlib import Path

import pytest

from tests.docs.manual import SHOP
from tests.docs.reader import Reader
from tests.support.model_server import ModelServer, call
from tests.support.stack import Home


@pytest.fixture(scope="package")
def model():
    def reply(request):
        unfixed = "a - b" in request.text and "Changed so far" not in request.text
        if "edit_file" in request.tools and not request.turn and unfixed:
            return call("edit_file", path="app.py", old="a - b", new="a + b")
        return "Done."

    with ModelServer(reply) as server:
        yield server


@pytest.fixture(scope="package")
def home(_environment, tmp_path_factory):
    """Not the shared one, since the examples leave capabilities behind and stop the stack."""
    home = Home(tmp_path_factory.mktemp("manual") / "home")
    assert home("up").code == 0
    yield home
    home.close()


@pytest.fixture
def reader(home, make_repo, model, tmp_path, monkeypatch):
    """In the sample repository, with `pytest` on the path, and with a `~` of the test's own."""
    monkeypatch.setenv("COVEY_HOME", str(home.path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    yield Reader(home, make_repo(SHOP), model)
    home.end_processes()
