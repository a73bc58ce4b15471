"""Writes this format version's sample COVEY_HOME: `python -m tests.stored.make`.

Run it once for each new format version. The samples of earlier versions are never rewritten.
"""

import json
import shutil
import tarfile
import time
from pathlib import Path

from covey_agents.workspace.snapshot import repo_id
from covey_protocol.facts import VERSION
from tests.support.model_server import ModelServer, call
from tests.support.stack import Home, write_files

PLACE = Path("/tmp/covey-stored")
FILES = {"shop.py": "def total(prices):\n    return -sum(prices)\n"}
SHELL = {"PATH": "/usr/bin:/bin", "HOME": str(PLACE), "USER": "user", "LOGNAME": "user"}
ARCHIVE_SECONDS = 20


def main():
    shutil.rmtree(PLACE, ignore_errors=True)
    home, repo = Home(PLACE / "home", {"COVEY_EMBEDDINGS": "off"}), PLACE / "shop"
    write_files(repo, FILES)
    home("up")
    script = [call("edit_file", path="shop.py", old="-sum", new="sum"), "Fixed shop.py:2."]
    with ModelServer(script) as model:
        goals = [home("run", "fix the total", "--json", cwd=repo, env=SHELL | model.env).json]
    home("memory", "add", "Prices are in cents.", cwd=repo, env=SHELL)
    # The first goal is in the archive, and the second still in the live stream.
    time.sleep(ARCHIVE_SECONDS)
    goals.append(home("run", "rename total to amount", "--json", cwd=repo, env=SHELL).json)
    home.close()
    manifest = {"goals": goals, "repo": repo_id(repo), "memory": "Prices are in cents."}
    (home.path / "manifest.json").write_text(json.dumps(manifest))
    with tarfile.open(Path(__file__).with_name(f"format-{VERSION}.tar.xz"), "w:xz") as archive:
        for path in sorted(home.path.iterdir()):
            if path.name not in ("local", "logs", "profiles", "bin", "index", "checkouts-1"):
                archive.add(path, path.name)
    shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
