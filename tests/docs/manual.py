"""Finds the manual's commands and examples, and keeps them away from anything real."""

import re
from pathlib import Path
from typing import NamedTuple

from covey_agents.config.providers import PROVIDERS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

# How the lines start that no test runs. docs/contributing.md tells the reader.
NOT_RUN = (
    "docker ",
    "(umask 077; docker ",
    "COVEY_CREDENTIALS=operator.json COVEY_NATS_URL=tls://localhost:4222 ",
    "deploy/kubernetes/make-keys.sh",
    "kubectl ",
    "python -m benchmarks",
    "scripts/test",
)

SHOP = {
    "app.py": "def add(a, b):\n    return a - b\n",
    "src/api/users.py": "def fetch_user():\n    return 1\n\n\ndef get_user():\n    return 2\n",
    "django/utils/crypto.py": (
        "class BasePasswordHasher: ...\n\n\nclass Md5(BasePasswordHasher): ...\n\n\n"
        "def make_password():\n    return Md5()\n"
    ),
    "retry.py": "def retry(backoff):\n    '''Retries stop early.'''\n",
    "test_app.py": "def test_nothing():\n    assert True\n",
    "traceback.txt": 'File "app.py", line 2, in add\n',
}


class Block(NamedTuple):
    page: str
    language: str
    text: str


BLOCKS = [Block(page.stem, *found) for page in PAGES for found in FENCED.findall(page.read_text())]


def prose_of(page):
    return FENCED.sub("", page.read_text())


def example(containing):
    (text,) = (block.text for block in BLOCKS if containing in block.text)
    return text


def localised(text, url):
    """With `url` for every address, and each model's name bare, so that it has no other server."""
    text = re.sub(rf"\b({'|'.join(PROVIDERS)}):(?=\w)", "", text)
    return re.sub(r"\b\w+://[^\s\"']+", url, text)
