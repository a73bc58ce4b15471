"""Tells whether anything that a snapshot depends on has changed, by inotify.

The kernel queues an event before the write that causes it returns, so an empty queue shows that
nothing has changed.
"""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from covey_agents.workspace.git import Git
from covey_agents.workspace.record import Layout
from covey_agents.workspace.stamps import lasting_stamp, stamp

# On any other, such as NFS or a virtual machine's shared folder, others can write unseen.
LOCAL_FILE_SYSTEMS = frozenset(
    ("ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "tmpfs", "overlay")
)
MOST_POLLED = 500
WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")


class Watch:
    """Folders are watched. The few other things that decide a snapshot are polled."""

    def __init__(self, root: Path) -> None:
        from inotify_simple import INotify, flags

        self._root, self._inotify = root, INotify(nonblocking=True)
        entries = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        contents = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
        itself = flags.DELETE_SELF | flags.MOVE_SELF
        self._mask = entries | contents | itself | flags.ONLYDIR | flags.EXCL_UNLINK
        self._unsettling = itself | flags.ISDIR | flags.IGNORED | flags.Q_OVERFLOW
        self._watches: set[int] = set()
        self._polled: dict[bytes, int] = {}
        self._covered: tuple[bytes, bytes, int] | None = None

    def close(self) -> None:
        self._inotify.close()

    def was_quiet(self) -> bool:
        """Whether nothing has changed since this was last asked."""
        events = self._inotify.read(timeout=0)
        if any(event.mask & self._unsettling for event in events):
            self._covered = None
        if not events and all(stamp(path) == old for path, old in self._polled.items()):
            return True
        self._polled = {path: lasting_stamp(path) for path in self._polled}
        return False

    def extend_to(self, layout: Layout) -> bool:
        """Whether any of it was not watched before, and so may have changed unseen.

        Raises `OSError` if it cannot be watched.
        """
        # No event tells that a folder above the root was replaced.
        wanted = layout.watched, layout.files, self._root.stat().st_ino
        if wanted == self._covered:
            return False
        paths = layout.watched.split(b"\0")
        folders = {path for path in paths if path.endswith(b"/")}
        polled = {path for path in paths if path.rpartition(b"/")[0] + b"/" not in folders}
        polled |= {os.fsencode(self._root), *self._heads(), *self._hard_links(layout)}
        # Editors need watches too, from the same allowance.
        too_many = len(folders) > int(WATCH_LIMIT.read_text()) // 2 or len(polled) > MOST_POLLED
        if too_many or not _is_local(self._root):
            raise OSError(f"cannot watch {self._root}")
        watches = set()
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                watches.add(self._inotify.add_watch(folder, self._mask))
        for unwanted in self._watches - watches:
            with suppress(OSError):  # Gone with its folder.
                self._inotify.rm_watch(unwanted)
        grew = not (watches <= self._watches and polled <= self._polled.keys())
        self._polled = {path: self._polled.get(path, lasting_stamp(path)) for path in polled}
        self._watches, self._covered = watches, wanted
        return grew

    def _heads(self) -> list[bytes]:
        """Recent commits are searched too, and one can come without any file changing."""
        places = ("--git-path", "HEAD", "--git-path", "logs/HEAD")
        found = Git.of(self._root).text("rev-parse", *places, ok=(0, 128))
        return [os.fsencode(self._root / place) for place in found.splitlines()]

    def _hard_links(self, layout: Layout) -> list[bytes]:
        """A write through another name tells only that name's folder."""
        base, linked = os.fsencode(self._root) + b"/", []
        for name in filter(None, layout.files.split(b"\0")):
            with suppress(OSError):
                if os.lstat(base + name).st_nlink > 1:
                    linked.append(base + name)
        return linked


def _is_local(root: Path) -> bool:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    own = next((kinds[folder] for folder in (root, *root.parents) if folder in kinds), "")
    inner = (kind for place, kind in kinds.items() if place.is_relative_to(root))
    return {own, *inner} <= LOCAL_FILE_SYSTEMS
