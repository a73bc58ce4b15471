"""Follows a reply as it arrives: shows it, and notices if it will never end."""

from collections.abc import Callable

Show = Callable[[str, str], None]
"""Takes a piece of text and its kind: `text`, `thought` or `status`."""

MAX_REPLY_CHARS = 2_000_000
TAIL_CHARS = 3000
MAX_PHRASE_CHARS = 600
CHECK_EVERY_PIECES = 50


class Listener:
    def __init__(self, show: Show, readable: bool) -> None:
        """The text of a reply that is not `readable`, such as JSON, is not shown."""
        self._show, self._readable = show, readable
        self._tail, self._length, self._pieces = "", 0, 0
        self._thinking = False

    def hear(self, piece: str, is_thought: bool) -> None:
        piece = piece.encode(errors="replace").decode()
        if not self._tail.strip() and piece.lstrip().startswith("<think>"):
            self._thinking = True
        self._tail = (self._tail + piece)[-TAIL_CHARS:]
        self._length += len(piece)
        self._pieces += 1
        if self._thinking:
            thought, closed, piece = piece.replace("<think>", "").partition("</think>")
            self._thinking = not closed
            self._show(thought, "thought")
        if piece and (is_thought or self._readable):
            self._show(piece, "thought" if is_thought else "text")

    @property
    def runs_away(self) -> bool:
        """Weak models repeat a phrase until their window is full."""
        if self._length > MAX_REPLY_CHARS:
            return True
        if self._pieces % CHECK_EVERY_PIECES or self._length < TAIL_CHARS:
            return False
        # Text that repeats is found again in itself, one phrase further on.
        return self._tail.find(self._tail[:-MAX_PHRASE_CHARS], 1) > 0
