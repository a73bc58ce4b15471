"""A file's bytes as text, and that text as tools show it. Pure."""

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
    """What a file's byte-order mark says, or UTF-8. Nothing is guessed."""

    mark: bytes = b""
    name: str = "utf-8"

    @classmethod
    def of(cls, data: bytes) -> "Encoding":
        return next((cls(m, name) for m, name in MARKS.items() if data.startswith(m)), cls())

    def decode(self, data: bytes, errors: str = "replace") -> str:
        return data[len(self.mark) :].decode(self.name, errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name, "surrogateescape")


def as_text(data: bytes) -> str:
    """For showing: a byte that is not text becomes U+FFFD."""
    return Encoding.of(data).decode(data)


def is_binary(data: bytes) -> bool:
    """By git's test, on the decoded text."""
    return "\0" in as_text(data[:8000])


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def is_legacy(data: bytes) -> bool:
    """Whether a file is in some other encoding, and not merely UTF-8 with a damaged line."""
    if Encoding.of(data).mark or is_utf8(data):
        return False
    valid = [is_utf8(line) for line in data.splitlines() if not line.isascii()]
    return valid.count(False) > valid.count(True)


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
