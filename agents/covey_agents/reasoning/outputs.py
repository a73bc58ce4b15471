"""Long text is cut for the prompt and kept here, where the model can read the rest."""

from covey_agents.models.conversation import BYTES_PER_TOKEN, Tool, tokens_in

READ_OUTPUT = Tool(
    "read_output",
    "Read on in text that was cut.",
    {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "offset": {"type": "integer"}},
        "required": ["id", "offset"],
    },
)
MARK_CHARS = 100
HEAD_SHARE = 0.6
"""The end is kept too, since that is where a command reports."""


class Outputs:
    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._texts: list[str] = []

    def cut(self, text: str, tokens: int, keep_end: bool = True) -> str:
        if tokens_in(text) <= tokens:
            return text
        if text not in self._ids:
            self._texts.append(text)
            self._ids[text] = len(self._texts)
        room = _chars(text, tokens)
        head = _to_line_end(text[: int(room * HEAD_SHARE) if keep_end else room])
        tail = _to_line_end(text[::-1][: room - len(head)])[::-1] if keep_end else ""
        left_out = len(text) - len(head) - len(tail)
        return f"{head}{_mark(self._ids[text], len(head), left_out)}{tail}"

    def read(self, output_id: int, offset: int, tokens: int) -> str:
        if not 0 < output_id <= len(self._texts):
            return f"Error (not_found): no text with id {output_id} was cut."
        offset = max(offset, 0)
        rest = self._texts[output_id - 1][offset:]
        if tokens_in(rest) <= tokens:
            return rest or "(nothing: the text ends before that offset)"
        page = _to_line_end(rest[: _chars(rest, tokens)])
        return page + _mark(output_id, offset + len(page), len(rest) - len(page))


def _mark(output_id: int, offset: int, left_out: int) -> str:
    return f"[{left_out} characters cut; read_output(id={output_id}, offset={offset}) shows them]"


def _chars(text: str, tokens: int) -> int:
    bytes_a_char = len(text.encode()) / len(text)
    return max(0, int((tokens * BYTES_PER_TOKEN - MARK_CHARS) / bytes_a_char))


def _to_line_end(text: str) -> str:
    """Whole lines, unless they are so long that most would be lost."""
    end = text.rfind("\n") + 1
    return text[:end] if end > len(text) / 2 else text
