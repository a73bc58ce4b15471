"""Printing. Nothing that a model or a repository wrote can drive the terminal."""

import re
import shutil
import sys
import textwrap
from typing import Any

import msgspec

# Control characters, and those that reorder the text around them.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
NARROWEST_COLUMN = 16


def plain(text: object) -> str:
    """Text that cannot drive a terminal."""
    return UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return " ".join(plain(text).split())


def say(text: object = "") -> None:
    """For the person, on stderr: stdout holds the result alone."""
    print(plain(text), file=sys.stderr, flush=True)


def show(text: object = "") -> None:
    print(plain(text), flush=True)


def show_json(value: Any) -> None:
    encoded = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    print(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded), flush=True)


def show_table(header: list[str], rows: list[list[str]]) -> None:
    """On a terminal, the last column wraps under itself if there is room for that."""
    cells = [[one_line(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    indent = sum(widths) + 2 * len(widths)
    room = shutil.get_terminal_size().columns - indent if sys.stdout.isatty() else 0
    for *first, last in cells:
        if room >= NARROWEST_COLUMN:
            last = ("\n" + " " * indent).join(textwrap.wrap(last, room))
        show("  ".join([*map(str.ljust, first, widths), last]).rstrip())


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
