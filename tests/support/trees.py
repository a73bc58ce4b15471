"""Looks at folders on disk, and runs plans on them."""

import os
import stat
from contextlib import contextmanager
from pathlib import Path

import pytest

from covey_agents.workspace.collect import DAY
from covey_protocol.errors import CoveyError


def state_of(root):
    """Every path below `root`, `.git` included, with its mode and its content or target."""
    found = {}
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(root))] = (
                mode,
                path.readlink() if stat.S_ISLNK(mode) else content,
            )
    return found


def in_order(*calls):
    """A plan of `(capability, args)` steps, each needing the one before."""
    steps = [
        {"id": f"s{n}", "capability": name, "args": args, "needs": [f"s{n - 1}"] if n else []}
        for n, (name, args) in enumerate(calls)
    ]
    return {"steps": steps}


def edit(path, old, new):
    return "edit_file", {"path": path, "old": old, "new": new}


def write(path, content):
    return "write_file", {"path": path, "content": content}


def shell(command):
    return "run_shell", {"command": command}


@contextmanager
def refused(code, match=None):
    with pytest.raises(CoveyError, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message


def age(store, days):
    for path in store.folder.rglob("*"):
        moment = path.stat().st_mtime - days * DAY
        os.utime(path, (moment, moment))
