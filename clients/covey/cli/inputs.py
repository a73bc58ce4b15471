"""Text that the user types, pipes in or names a file of."""

from collections.abc import Sequence

import click

from covey_protocol.errors import Code, CoveyError

STDIN = "-"
MAX_CHARACTERS = 64 << 20


def text_of(words: Sequence[str]) -> str:
    """The words as one text. A lone `-` among them adds standard input."""
    text = " ".join(word for word in words if word != STDIN)
    if STDIN in words:
        # What a program printed may hold colours, or a stray byte.
        text += "\n\n" + click.unstyle(read_file(STDIN, errors="replace"))
    return text.encode(errors="replace").decode().strip()


def read_file(name: str, errors: str = "strict") -> str:
    """`name` may be `-`."""
    source = source_name(name)
    try:
        with click.open_file(name, encoding="utf-8-sig", errors=errors) as file:
            text: str = file.read(MAX_CHARACTERS + 1)
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise CoveyError(Code.INVALID_INPUT, f"cannot read {source}: {cause}") from None
    if len(text) > MAX_CHARACTERS:
        raise CoveyError(Code.TOO_LARGE, f"{source} is over {MAX_CHARACTERS >> 20} MB")
    return text


def source_name(name: str) -> str:
    return "standard input" if name == STDIN else name
