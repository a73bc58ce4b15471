"""Writes objects in git's two formats: loose, and as an uncompressed pack."""

import hashlib
import os
import struct
import zlib
from collections import Counter
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from covey_agents.workspace.disk import replace_file, scratch_name
from covey_agents.workspace.objects import header_of


def write_loose(objects: Path, object_id: str, kind: int, data: bytes) -> None:
    """libgit2 can, but on a full disk it may report some earlier, harmless error instead."""
    path = objects / object_id[:2] / object_id[2:]
    try:
        os.utime(path)  # Collection spares what is recent.
    except FileNotFoundError:
        path.parent.mkdir(exist_ok=True)
        replace_file(path, zlib.compress(header_of(kind, data) + data, 1))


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
        with suppress(OSError):  # On a full disk, closing tries the failed write again.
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
