"""Tells which of some files a command reads, however it gets at them."""

import os
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

# Each gives two events at most, and the kernel queues 16,384.
MAX_WATCHED = 6_000


class Reads:
    def __init__(self, folder: Path) -> None:
        self._folder, self._inotify = folder, None
        self._watched: dict[int, list[str]] = defaultdict(list)
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            # Only a file's first event counts: what was rewritten and then read was not old.
            self._reading = flags.ACCESS | flags.CLOSE_NOWRITE
            self._mask = self._reading | flags.MODIFY | flags.ONESHOT | flags.DONT_FOLLOW
            with suppress(OSError):  # The user's other programs hold every instance.
                self._inotify = INotify(nonblocking=True)

    def watch(self, path: str) -> bool:
        """Whether a read of this file will be noticed."""
        if self._inotify and len(self._watched) < MAX_WATCHED:
            with suppress(OSError):
                watch = self._inotify.add_watch(os.fsencode(self._folder / path), self._mask)
                self._watched[watch].append(path)
                return True
        return False

    def so_far(self) -> set[str]:
        events = self._inotify.read(timeout=0) if self._inotify else []
        return {path for e in events if e.mask & self._reading for path in self._watched[e.wd]}

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
