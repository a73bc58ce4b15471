import os

import pytest

from tests.support.model_server import ModelServer
from tests.support.stack import git, write_files
from tests.web.support import serving

FILES = {
    "billing.py": "def invoice_total(lines):\n    return sum(lines)  # before tax\n",
    ".env": "PASSWORD=hunter2\n",
    ".gitignore": ".env\n",
}


@pytest.fixture(scope="session")
def repo(tmp_path_factory):
    """Shared, so a test that writes uses file names of its own."""
    root = tmp_path_factory.mktemp("web").resolve() / "shop"
    write_files(root, FILES)
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-q", "-m", "Start")
    return root


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def script(model_server):
    """Sets the model's replies to the turns of one step."""

    def set_replies(*replies):
        model_server.script = lambda request: replies[request.turn]

    return set_replies


@pytest.fixture(scope="session")
def web(stack, repo, model_server):
    env = os.environ | stack.env | model_server.env
    with serving("--repo", repo, "--allow-host", "https://Covey.example/", env=env) as client:
        yield client
