"""A goal's log as JSON Lines: one `{"writer", "fact"}` object a line, in the log's order."""

import json
from collections.abc import Iterable
from pathlib import Path

import msgspec

from covey_protocol.errors import Code, CoveyError
from covey_protocol.facts import Entry, check_version


def as_json_lines(entries: Iterable[Entry]) -> str:
    """In ASCII, so that no character of a log is a line end to a reader or a terminal's escape."""
    return "".join(f"{json.dumps(msgspec.to_builtins(entry))}\n" for entry in entries)


def read_json_lines(path: Path) -> list[Entry]:
    decoder, entries = msgspec.json.Decoder(Entry), []
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    entries.append(decoder.decode(line))
                except (msgspec.DecodeError, RecursionError) as error:
                    raise CoveyError(
                        Code.INVALID_INPUT, f"{path}, line {number}: not a goal's log: {error}"
                    ) from None
                check_version(entries[-1].fact.v)
    if not entries:
        raise CoveyError(Code.INVALID_INPUT, f"{path} is empty")
    return entries
