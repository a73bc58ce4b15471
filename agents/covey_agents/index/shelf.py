"""The folder of indexes. Every file appears whole or not at all, so any number of processes may
read and write it, and any may be killed."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from covey_agents.index.segment import Segment

FORMAT = 3
"""Raise it when the same files would give other chunks or terms."""

_MOST_INDEXES = 200
_MOST_BYTES = 2 << 30
_KEEP_SECONDS = 30 * 86400
_GRACE_SECONDS = 3600
"""What is younger may belong to a build that is still running, or to one worth resuming."""


class Slice(msgspec.Struct, frozen=True):
    segment: str
    dropped: list[int]
    """The segment's files that are not in this tree."""


class Manifest(msgspec.Struct, frozen=True):
    """The index of one tree."""

    slices: list[Slice]


class Shelf:
    def __init__(self, home: Path) -> None:
        self.folder = home / "index" / f"v{FORMAT}"

    def manifest(self, tree: str) -> Manifest | None:
        """None unless the tree's whole index is here and readable."""
        path = self.folder / f"{tree}.json"
        try:
            manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
            os.utime(path)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        return manifest if all(self.segment(each.segment) for each in manifest.slices) else None

    def put_manifest(self, tree: str, manifest: Manifest) -> None:
        for each in manifest.slices:
            os.utime(self.folder / each.segment)
        with self.writing(f"{tree}.json") as out:
            out.write(msgspec.json.encode(manifest))

    def segment(self, name: str) -> Segment | None:
        try:
            return Segment.map(self.folder / name)
        except (FileNotFoundError, ValueError):
            return None

    def put_segment(self, segment: Segment, suffix: str = ".segment") -> str:
        name = uuid.uuid4().hex + suffix
        with self.writing(name) as out:
            segment.write(out)
        return name

    def recent_segments(self) -> list[str]:
        """Segments, and the `.batch` files of unfinished builds, the last used first."""
        return [path.name for path, _ in _by_age(self.folder, ".segment", ".batch")]

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        descriptor, draft = tempfile.mkstemp(".draft", dir=self.folder)
        try:
            with os.fdopen(descriptor, "wb") as out:
                yield out
            Path(draft).replace(self.folder / name)
        finally:
            Path(draft).unlink(missing_ok=True)


def collect(home: Path) -> None:
    """Remove the indexes that were used longest ago, and whatever no index needs."""
    shelf, now = Shelf(home), time.time()
    needed: set[str] = set()
    sizes = {path.name: status.st_size for path, status in _by_age(shelf.folder, ".segment")}
    held = 0
    for rank, (path, status) in enumerate(_by_age(shelf.folder, ".json")):
        if rank >= _MOST_INDEXES or held > _MOST_BYTES or now - status.st_mtime > _KEEP_SECONDS:
            path.unlink(missing_ok=True)
            continue
        with suppress(FileNotFoundError, msgspec.DecodeError):
            slices = msgspec.json.decode(path.read_bytes(), type=Manifest).slices
            names = {each.segment for each in slices} - needed
            held += sum(sizes.get(name, 0) for name in names)
            needed |= names
    for path, status in _by_age(shelf.folder, ".segment", ".batch", ".draft"):
        if path.name not in needed and now - status.st_mtime > _GRACE_SECONDS:
            path.unlink(missing_ok=True)
    for folder in set(shelf.folder.parent.glob("v[0-9]*")) - {shelf.folder}:  # other formats
        with suppress(FileNotFoundError):
            if now - folder.stat().st_mtime > _KEEP_SECONDS:
                shutil.rmtree(folder)


def _by_age(folder: Path, *suffixes: str) -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in folder.glob("*"):
        if path.suffix in suffixes:
            with suppress(FileNotFoundError):
                found.append((path, path.stat()))
    return sorted(found, key=lambda each: -each[1].st_mtime_ns)
