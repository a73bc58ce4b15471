"""A file's bytes as text that encodes back to exactly those bytes. Pure."""

import codecs
from dataclasses import dataclass

# UTF-32's mark begins with UTF-16's.
MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
MAX_LINE_CHARACTERS = 2_000


@dataclass(frozen=True)
class Encoding:
    mark: bytes = b""
    name: str = "utf-8"

    @classmethod
    def of(cls, data: bytes) -> "Encoding":
        return next((cls(*known) for known in MARKS.items() if data.startswith(known[0])), cls())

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
