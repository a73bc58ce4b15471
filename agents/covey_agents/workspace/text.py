"""A file's bytes as text that encodes back to exactly those bytes. Pure."""

import codecs
import re
from dataclasses import dataclass

# UTF-32's mark begins with UTF-16's.
MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Western text has an accent here and there. Other alphabets give runs of high bytes, and UTF-8,
# even when it is cut short, a lead byte followed by a continuation.
NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2-\xf4][\x80-\xbf]")
MAX_LINE_CHARACTERS = 2_000


@dataclass(frozen=True)
class Encoding:
    mark: bytes = b""
    name: str = "utf-8"

    @classmethod
    def of(cls, data: bytes) -> "Encoding":
        for mark, name in MARKS.items():
            if data.startswith(mark):
                return cls(mark, name)
        return cls() if data.isascii() or NOT_WESTERN.search(data) else cls(name="cp1252")

    def decode(self, data: bytes, errors: str = "surrogateescape") -> str:
        return data[len(self.mark) :].decode(self.name, errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name, "surrogateescape")


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `splitlines`, a form feed or a bare CR ends no line."""
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + ([last] if last else [])


def clip(line: str, limit: int = MAX_LINE_CHARACTERS) -> str:
    body = line.rstrip("\r\n")
    if len(body) <= limit:
        return line
    return f"{body[:limit]}[line cut: {len(body) - limit:,} more characters]{line[len(body) :]}"


def numbered(line: str, number: int) -> str:
    return f"{number}\t{line}"
