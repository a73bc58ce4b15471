"""What the last snapshot of a root saw, so that the next reads only what changed."""

from pathlib import Path

import msgspec
from msgspec import Struct

from covey_agents.workspace.objects import EMPTY_TREE

VERSION = 3


class Layout(Struct):
    """A survey's findings. Paths are joined by NUL, since they need not be UTF-8."""

    files: bytes = b""
    folders: bytes = b""
    withheld: bytes = b""
    ignored: bytes = b""
    allowed: bytes = b""
    test_keys: bytes = b""
    excludes: dict[str, str] = {}
    watched: bytes = b""
    stamps: list[int] = []
    """Of `watched`."""


class Record(Struct):
    settings: bytes = b""
    """All that decides a snapshot apart from the files, with this format's version."""
    tree: str = EMPTY_TREE
    layout: Layout = msgspec.field(default_factory=Layout)
    stamps: list[int] = []
    """Of `layout.files`."""
    sizes: list[int] = []
    kept_out: bytes = b""
    """Those of `layout.files` that proved secret, too large or unreadable."""
    withheld: list[str] = []
    products: list[str] = []
    head: str | None = None
    shallow: int = 0
    """The stamp of where a shallow clone's history ends, which a fetch can move."""
    history: str | None = None


def load_record(path: Path) -> Record:
    """An empty one if it is absent, torn, or emptied by collection."""
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Record)
    except (FileNotFoundError, msgspec.DecodeError):
        return Record()
