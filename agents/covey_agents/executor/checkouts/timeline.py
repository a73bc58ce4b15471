"""When a goal changed each source, for comparing with the times of build products."""

import os
import time
from collections.abc import Iterable, Mapping

from msgspec import Struct

from covey_agents.workspace.store import Store


class Timeline(Struct):
    """Paths are bytes, since a file's name need not be valid text."""

    tree: str | None = None
    """What the goal's latest command saw."""
    edited: dict[bytes, int] = {}
    """When each source last changed."""
    unbuilt: dict[bytes, int] = {}
    """The sources that no build has read since. A product up to this time may lack the change."""
    handwritten: set[bytes] = set()
    """Ignored code and settings that a command wrote by name. No patch holds them."""

    def move_to(self, store: Store, first: str, tree: str) -> None:
        """Notes what was changed between commands."""
        paths = (change.path for change in store.changes(self.tree or first, tree))
        self.note_edits(tree, dict.fromkeys(paths, time.time_ns()), built_at=0)

    def note_edits(self, tree: str, times: Mapping[str, int], built_at: int) -> None:
        self.tree = tree
        for path, when in times.items():
            self.edited[os.fsencode(path)] = when
            if when >= built_at:
                self.unbuilt[os.fsencode(path)] = when

    def note_build(self, reached: Iterable[str], bypassed: Iterable[str]) -> None:
        for path in reached:
            self.unbuilt.pop(os.fsencode(path), None)
        # What was built from an old product is no better than that.
        self.unbuilt |= dict.fromkeys(map(os.fsencode, bypassed), time.time_ns())


def decoded(times: Mapping[bytes, int]) -> dict[str, int]:
    return {os.fsdecode(path): when for path, when in times.items()}
