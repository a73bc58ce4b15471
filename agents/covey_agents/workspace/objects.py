"""Git's object formats: ids, names and tree entries. Pure, and trusts no input."""

import hashlib
import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from covey_protocol.errors import Code, CoveyError

FILE, EXECUTABLE, LINK, FOLDER = 0o100644, 0o100755, 0o120000, 0o40000
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
TREE, BLOB = 2, 3
# A few small objects can describe an endless tree.
MAX_ENTRIES, MAX_DEPTH = 2_000_000, 200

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


def file_and_folder(entry: Entry | None) -> tuple[Entry | None, Entry | None]:
    """The entry in the first place if it is a file or link, and otherwise in the second."""
    return (None, entry) if entry and entry.mode == FOLDER else (entry, None)


def is_git_name(name: str) -> bool:
    plain = name if name.isascii() else INVISIBLE.sub("", name)
    return "git" in plain.lower() and DOT_GIT.search(plain) is not None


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


def header_of(kind: int, data: bytes) -> bytes:
    return b"%s %d\0" % (b"tree" if kind == TREE else b"blob", len(data))


def hash_object(kind: int, data: bytes) -> str:
    digest = hashlib.sha1(header_of(kind, data))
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
