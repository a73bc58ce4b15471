"""Makes an empty store: a bare git repository, with folders for Covey's own records."""

import os
import shutil
from pathlib import Path

from covey_agents.workspace.disk import scratch_name, sync, sync_all
from covey_agents.workspace.durability import mark_checked

CONFIG = f"""[core]
bare = true
compression = 1
attributesFile = {os.devnull}
[merge]
default = text
"""


def create_store(folder: Path) -> None:
    scratch = scratch_name(folder)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch.mkdir(mode=0o700)
    try:
        for name in ("objects/pack", "refs", "leases", "pins", "snapshots", "applied", "journals"):
            (scratch / name).mkdir(parents=True)
        (scratch / "HEAD").write_text("ref: refs/heads/unused\n")
        (scratch / "config").write_text(CONFIG)
        (scratch / "all-binary").write_text("* -diff\n")
        mark_checked(scratch)
        sync_all([*scratch.iterdir(), scratch])
        scratch.rename(folder)
    except OSError:
        shutil.rmtree(scratch)
        if not folder.exists():  # Otherwise another process was quicker.
            raise
    sync(folder.parent)
