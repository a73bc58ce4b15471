"""The phrases by which a recipe knows its goals: `rename [the] (function|class) <old> to <new>`.

Repositories write them, so they are matched word by word and not as regular expressions: the
time taken is bounded whatever a phrase says.
"""

import re
from functools import cache
from typing import NamedTuple

MAX_GOAL_WORDS, MAX_PARTS = 200, 40

_PART = re.compile(r'<("?)([\w-]+)(\.\.\.)?\1>|\[([^\[\]]+)\]|\(([^()]+)\)|([^\s<>\[\]()]+)|(\S)')
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'|\u201c[^\u201d]*\u201d|\u2018[^\u2019]*\u2019"""
_WORD = re.compile(rf"({_QUOTED})[,:.!?]*(?!\S)|\S+")


class Slot(NamedTuple):
    name: str
    many: bool
    quoted: bool


class Choice(NamedTuple):
    options: tuple[tuple[str, ...], ...]


class Word(NamedTuple):
    value: str
    """Without its quotes, or the punctuation of the sentence around it."""
    literal: str | None
    start: int
    end: int


class Match(NamedTuple):
    values: dict[str, str]
    literals: int
    """How many of the goal's words the phrase spelt out: the more, the better it fits."""


class Phrase:
    def __init__(self, text: str) -> None:
        """Raises `ValueError` if the text is not a phrase."""
        self._parts = [_part(found, text) for found in _PART.finditer(text)]
        if len(self._parts) > MAX_PARTS:
            raise ValueError(f"a phrase has more than {MAX_PARTS} parts")
        if not any(isinstance(part, Choice) and all(part.options) for part in self._parts):
            raise ValueError(f"the phrase {text!r} needs a word that the goal must contain")
        self.slots = [part.name for part in self._parts if isinstance(part, Slot)]

    def match(self, goal: str, words: list[Word]) -> Match | None:
        @cache
        def rest(index: int, at: int) -> Match | None:
            if index == len(self._parts):
                return Match({}, 0) if at == len(words) else None
            part = self._parts[index]
            if isinstance(part, Choice):
                for option in part.options:
                    end = at + len(option)
                    said = tuple(word.literal for word in words[at:end])
                    if said == option and (after := rest(index + 1, end)):
                        return Match(after.values, after.literals + len(option))
                return None
            stop = slot_end(index, at + 1) if part.many else at + 1
            if stop is None or stop > len(words) or not (after := rest(index + 1, stop)):
                return None
            if part.quoted and any(word.literal is not None for word in words[at:stop]):
                return None
            return Match({part.name: _text(goal, words, at, stop)} | after.values, after.literals)

        @cache
        def slot_end(index: int, least: int) -> int | None:
            """A slot takes as few words as it can."""
            if least > len(words):
                return None
            return least if rest(index + 1, least) else slot_end(index, least + 1)

        return rest(0, 0)


def words_of(goal: str) -> list[Word]:
    """Empty for a goal too long to be a recipe's."""
    if len(goal) > MAX_GOAL_WORDS * 20:
        return []
    words = []
    for found in _WORD.finditer(goal):
        if quoted := found[1]:
            words.append(Word(quoted[1:-1], None, found.start(), found.end(1)))
        else:
            closing = ".!?" if found.end() == len(goal) else ",:"
            bare = found[0].rstrip(closing) or found[0]
            words.append(Word(bare, bare.casefold(), found.start(), found.start() + len(bare)))
    return words if len(words) <= MAX_GOAL_WORDS else []


def _text(goal: str, words: list[Word], start: int, end: int) -> str:
    return words[start].value if end == start + 1 else goal[words[start].start : words[end - 1].end]


def _part(found: re.Match[str], text: str) -> Slot | Choice:
    quoted, slot, many, optional, required, word, stray = found.groups()
    if stray:
        raise ValueError(f"the phrase {text!r} has an unmatched '{stray}'")
    if slot:
        return Slot(slot, bool(many), bool(quoted))
    options = [tuple(each.casefold().split()) for each in (optional or required or word).split("|")]
    options.sort(key=len, reverse=True)
    return Choice((*options, ()) if optional else tuple(options))
