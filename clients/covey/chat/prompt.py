"""The input line: history, several lines, and completion of commands and `@file`."""

import heapq
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from covey.cli.output import plain

MENTION = re.compile(r"(?<!\S)@(\S*)")
MOST_SUGGESTIONS = 40


def without_marks(text: str, files: Collection[str]) -> str:
    """`@src/a.py` as a plain path. Any other `@`, such as a decorator's, stays."""
    return MENTION.sub(lambda m: m[1] if m[1].rstrip(".,;:?!)") in files else m[0], text)


class _Completer(Completer):
    def __init__(self, commands: Mapping[str, str], files: Callable[[], Iterable[str]]) -> None:
        self._commands, self._files = commands, files

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        word = document.get_word_before_cursor(WORD=True)
        if re.fullmatch(r"/\w*", typed):
            for name, summary in self._commands.items():
                if name.startswith(typed[1:]):
                    yield Completion(f"/{name}", -len(typed), display_meta=summary)
        elif word.startswith("@"):
            for path in self._matching(word[1:].casefold()):
                yield Completion(f"@{path}", -len(word), display=path)

    def _matching(self, part: str) -> list[str]:
        def rank(path: str) -> tuple[bool, int, str]:
            starts = any(name.startswith(part) for name in (path, path.rpartition("/")[2]))
            return not starts, len(path), path

        found = (path for path in self._files() if part in path.casefold() and plain(path) == path)
        return heapq.nsmallest(MOST_SUGGESTIONS, found, key=rank)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("escape", "enter")
    @keys.add("c-j")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("enter")
    def enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    return keys


def input_line(
    history: Path, commands: Mapping[str, str], files: Callable[[], Iterable[str]]
) -> PromptSession[str]:
    history.parent.mkdir(mode=0o700, exist_ok=True)
    return PromptSession(
        [("" if os.environ.get("NO_COLOR") else "bold ansicyan", "> ")],
        history=FileHistory(history),
        completer=_Completer(commands, files),
        complete_while_typing=True,
        key_bindings=_keys(),
        multiline=True,
        prompt_continuation="  ",
        reserve_space_for_menu=6,
    )
