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
    """On a terminal the last column wraps, under its row if there is no room beside it."""
    cells = [[one_line(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for *first, last in cells:
        start = "".join(f"{cell:{width}}  " for cell, width in zip(first, widths, strict=True))
        if columns - len(start) < NARROWEST_COLUMN:
            show(start.rstrip())
            start = "    "
        lines = textwrap.wrap(last, max(columns - len(start), 1)) or [""]
        show((start + f"\n{' ' * len(start)}".join(lines)).rstrip())


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
