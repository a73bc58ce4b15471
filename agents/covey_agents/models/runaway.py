"""Notices a reply that will never end: weak models repeat a phrase until their window is full."""

MAX_REPLY_CHARS = 2_000_000
TAIL_CHARS = 3000
MAX_PHRASE_CHARS = 600
CHECK_EVERY_PIECES = 50


class Runaway:
    def __init__(self) -> None:
        self._tail, self._length, self._pieces = "", 0, 0

    def add(self, piece: str) -> bool:
        """Takes the next piece of the reply, and says whether to stop listening."""
        self._tail = (self._tail + piece)[-TAIL_CHARS:]
        self._length += len(piece)
        self._pieces += 1
        if self._length > MAX_REPLY_CHARS:
            return True
        if self._pieces % CHECK_EVERY_PIECES or self._length < TAIL_CHARS:
            return False
        # Text that repeats is found again in itself, one phrase further on.
        return self._tail.find(self._tail[:-MAX_PHRASE_CHARS], 1) > 0
