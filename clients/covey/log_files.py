"""Reads the local stack's logs as one, in the order of time."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

LEVELS = ("info", "warning", "error")
TAIL_BYTES = 8 << 20
SERVER_LINE = re.compile(r"\[\d+\] (\d{4}/\d\d/\d\d [\d:]{8}\.\d{6}) \[(\w{3})\] (.*)")
SERVER_LEVELS = {"WRN": "warning", "ERR": "error", "FTL": "error"}

Record = dict[str, Any]


class Selection(NamedTuple):
    roles: tuple[str, ...]
    goal: str
    level: str

    def admits(self, record: Record) -> bool:
        milder = ("debug", *LEVELS[: LEVELS.index(self.level)])
        about = str(record.get("goal") or "")
        return record["level"] not in milder and about.startswith(self.goal)


class LogFiles:
    def __init__(self, folder: Path, selection: Selection) -> None:
        self._folder, self._selection = folder, selection
        self._read_to: dict[int, int] = {}

    def news(self) -> list[Record]:
        """What was written since the last call."""
        records: list[Record] = []
        for path in (*self._folder.glob("*.old"), *self._folder.glob("*.log")):
            if not self._selection.roles or path.stem in self._selection.roles:
                with suppress(FileNotFoundError):
                    records += filter(self._selection.admits, self._read(path))
        return sorted(records, key=lambda record: record["timestamp"])

    def _read(self, path: Path) -> list[Record]:
        status = path.stat()
        # By inode, which a log keeps when it is rotated.
        start = self._read_to.get(status.st_ino, max(0, status.st_size - TAIL_BYTES))
        with path.open("rb") as file:
            file.seek(start := start if start <= status.st_size else 0)
            whole, end, _ = file.read().rpartition(b"\n")
        self._read_to[status.st_ino] = start + len(whole + end)
        records, when = [], _stamp(datetime.fromtimestamp(status.st_mtime))
        # A line without a time, such as a crash's traceback, takes that of the next one with one.
        for line in reversed(whole.decode(errors="replace").split("\n")):
            if line.strip():
                plain = {"timestamp": when, "level": "warning", "agent": path.stem, "event": ""}
                records.append(plain | _parsed(line))
                when = records[-1]["timestamp"]
        return records[::-1]


def _parsed(line: str) -> Record:
    """An MCP server's stderr is logged too, so a line may be anything."""
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        if server := SERVER_LINE.fullmatch(line):
            when = _stamp(datetime.strptime(server[1], "%Y/%m/%d %H:%M:%S.%f"))
            level = SERVER_LEVELS.get(server[2], "info")
            return {"timestamp": when, "level": level, "event": server[3]}
        record = msgspec.json.decode(line, type=Record)
        if all(isinstance(record.get(key, ""), str) for key in ("timestamp", "level")):
            return record
    return {"event": line}


def _stamp(local: datetime) -> str:
    return local.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
