"""The difference of two trees as a patch."""

import re

from covey_agents.workspace.objects import check_id
from covey_agents.workspace.store import Store
from covey_agents.workspace.text import is_utf8

FILE_START = re.compile(rb"^(?=diff --git )", re.MULTILINE)


def unified_diff(store: Store, old: str, new: str) -> bytes:
    if check_id(old) == check_id(new):
        return b""
    store.changes(old, new)  # Refuses a tree with forbidden names.
    options = ("diff-tree", "-r", "--patch", "--binary", "--find-renames", old, new)
    patch = store.git.run("-c", "core.quotePath=false", *options)
    if is_utf8(patch):
        return patch
    # Patches travel in JSON, so a file in another encoding is written as a binary patch.
    attributes = store.folder / "all-binary"
    quoted = store.git.run("-c", f"core.attributesFile={attributes}", *options)
    pairs = zip(FILE_START.split(patch), FILE_START.split(quoted), strict=True)
    return b"".join(plain if is_utf8(plain) else binary for plain, binary in pairs)
