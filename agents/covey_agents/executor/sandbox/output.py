"""Keeps the start and the end of a stream, in bounded memory."""


class Output:
    def __init__(self, limit: int) -> None:
        # The end of a test run says more than its start.
        self._head_limit, self._tail_limit = limit // 4, limit - limit // 4
        self._head, self._tail = bytearray(), bytearray()
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = self._head_limit - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._tail_limit]

    @property
    def cut(self) -> int:
        return self.size - len(self._head) - len(self._tail)

    def __str__(self) -> str:
        gap = f"\n[{self.cut} bytes cut]\n".encode() if self.cut else b""
        return (self._head + gap + self._tail).decode(errors="replace")
