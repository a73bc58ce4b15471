"""Git's object formats: tree entries, and an uncompressed pack. Nothing here trusts its input."""

import hashlib
import os
import re
import struct
import zlib
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from covey_agents.workspace.disk import scratch_name
from covey_protocol.errors import Code, CoveyError

FILE, EXECUTABLE, LINK, FOLDER = 0o100644, 0o100755, 0o120000, 0o40000
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
TREE, BLOB = 2, 3

OBJECT_ID = re.compile(r"[0-9a-f]{40}")
TREE_ENTRY = re.compile(rb"([0-7]+) ([^\0]*)\0(.{20})", re.DOTALL)
# Every spelling that some file system takes for `.git`: HFS+ skips invisible characters, and
# NTFS has short names, streams, backslashes, and drops trailing dots and spaces.
INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
DOT_GIT = re.compile(r"(?:^|\\)(?:\.git|git~1)[. ]*(?:$|[:\\])", re.IGNORECASE)


class Entry(NamedTuple):
    id: str
    mode: int


EMPTY_FOLDER = Entry(EMPTY_TREE, FOLDER)


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


def is_git_name(name: str) -> bool:
    return DOT_GIT.search(name if name.isascii() else INVISIBLE.sub("", name)) is not None


def check_name(name: str) -> None:
    if name in ("", ".", "..") or "/" in name or "\0" in name or is_git_name(name):
        raise CoveyError(Code.FORBIDDEN_PATH, f"a tree may not hold the name {name!r}")


def check_id(object_id: str) -> str:
    if not OBJECT_ID.fullmatch(object_id):
        raise CoveyError(Code.INVALID_INPUT, f"{object_id!r} is not the id of a tree or file")
    return object_id


def mode_of(st_mode: int) -> int:
    """What git records of a file's or link's mode."""
    if st_mode & 0o170000 == LINK:
        return LINK
    return EXECUTABLE if st_mode & 0o100 else FILE


def hash_object(kind: int, data: bytes) -> str:
    digest = hashlib.sha1(b"%s %d\0" % (b"tree" if kind == TREE else b"blob", len(data)))
    digest.update(data)
    return digest.hexdigest()


def parse_tree(data: bytes) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for raw_mode, raw_name, raw_id in TREE_ENTRY.findall(data):
        name, mode = os.fsdecode(raw_name), int(raw_mode, 8)
        check_name(name)
        if name in entries or mode not in (FILE, FOLDER, EXECUTABLE, LINK):
            raise CoveyError(Code.CORRUPT, f"a tree holds {name!r} twice, or with an unknown mode")
        entries[name] = Entry(raw_id.hex(), mode)
    return entries


def format_tree(entries: Mapping[str, Entry]) -> bytes:
    rows = []
    for name, (object_id, mode) in entries.items():
        raw = os.fsencode(name)
        order = raw + b"/" if mode == FOLDER else raw
        rows.append((order, b"%o %s\0%s" % (mode, raw, bytes.fromhex(object_id))))
    return b"".join(row for _, row in sorted(rows))


class PackWriter:
    """Streams objects into one pack. `git index-pack` would hash them all a second time."""

    def __init__(self, folder: Path) -> None:
        self._scratch = scratch_name(folder / "pack")
        self._file = self._scratch.open("wb", buffering=1 << 20)
        self._offset = self._file.write(bytes(12))
        self._rows: list[tuple[bytes, int, int]] = []

    def add(self, object_id: str, kind: int, data: bytes) -> None:
        size, header = len(data) >> 4, bytearray([kind << 4 | len(data) & 15])
        while size:
            header[-1] |= 0x80
            header.append(size & 0x7F)
            size >>= 7
        record = header + zlib.compress(data, 0)
        self._rows.append((bytes.fromhex(object_id), zlib.crc32(record), self._offset))
        self._offset += self._file.write(record)

    def finish(self) -> None:
        self._file.seek(0)
        self._file.write(struct.pack(">4sII", b"PACK", 2, len(self._rows)))
        self._file.flush()
        with self._scratch.open("rb") as written:
            checksum = hashlib.file_digest(written, "sha1").digest()
        self._file.seek(self._offset)
        self._file.write(checksum)
        self._file.close()
        pack = self._scratch.with_name(f"pack-{checksum.hex()}.pack")
        self._scratch.replace(pack)
        # The index comes last: it is what makes the pack visible.
        self._scratch.write_bytes(self._index(checksum))
        self._scratch.replace(pack.with_suffix(".idx"))

    def discard(self) -> None:
        self._scratch.unlink(missing_ok=True)
        self._file.close()

    def _index(self, checksum: bytes) -> bytes:
        ids, crcs, offsets = zip(*sorted(self._rows), strict=True)
        first_bytes = Counter(raw[0] for raw in ids)
        far = {offset: n for n, offset in enumerate(o for o in offsets if o >> 31)}
        near = (1 << 31 | far[offset] if offset in far else offset for offset in offsets)
        body = b"".join(
            [
                b"\xfftOc",
                struct.pack(">257I", 2, *accumulate(first_bytes[n] for n in range(256))),
                *ids,
                struct.pack(f">{2 * len(ids)}I{len(far)}Q", *crcs, *near, *far),
                checksum,
            ]
        )
        return body + hashlib.sha1(body).digest()
