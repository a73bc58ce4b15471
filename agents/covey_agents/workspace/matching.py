"""Finds where an edit goes in text whose lines end in LF. Pure.

An exact match wins. Failing that, whole lines may differ in indentation, trailing blanks and
typographic punctuation, or carry pasted line numbers. Last, a part of a line may differ in its
punctuation and trailing blanks. Nothing else is forgiven.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from itertools import islice
from typing import NamedTuple

from covey_agents.workspace.indentation import reindent

PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u00a0\u2007\u202f", " ")
    | {"\u2026": "..."}
)
# Bytes that are not text are shown as this character.
UNREADABLE = "\ufffd"
UNREADABLE_RUN = re.compile("[\udc80-\udcff\ufffd]+")
NUMBER_SEPARATORS = ("\t", ": ", ":", " | ", "| ", "|", "\u2192", " \u2502 ", "\u2502")
# More candidates than this are ambiguous without a closer look.
MAX_CANDIDATES = 20
MAX_ALIGNED_LINES = 2_000
MAX_FRAGMENT_CHARACTERS = 2_000


class Match(NamedTuple):
    start: int
    end: int
    replacement: str
    exact: bool = True


def occurrences(text: str, part: str) -> Iterator[int]:
    """Overlapping ones too."""
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)


def find_matches(text: str, old: str, new: str) -> list[Match]:
    """The places that could be meant. An edit needs exactly one."""
    if exact := list(islice(occurrences(text, old), MAX_CANDIDATES)):
        matches = [Match(at, at + len(old), new) for at in exact]
        return (len(exact) == 1 and _deeper(text, exact[0], old, new)) or matches
    if not old.strip():
        return []
    lines = Lines(text)
    if loose := lines.matches(old, new):
        return loose
    fallback: list[Match] = []
    for bare_old, bare_new in _without_numbers(old, new):
        loose = lines.matches(bare_old, bare_new)
        if same := [match for match in loose if text[match.start : match.end] == bare_old]:
            return same
        fallback = fallback or loose
    return fallback or _fragments(text, old, new)


def _deeper(text: str, at: int, old: str, new: str) -> list[Match]:
    """A line quoted with too little indentation matches exactly, yet new lines need the rest."""
    start = text.rfind("\n", 0, at) + 1
    if start == at or text[start:at].strip(" \t") or not old.startswith((" ", "\t")):
        return []
    if "\n" not in new.rstrip("\n") or not old.strip():
        return []
    return [match for match in Lines(text).matches(old, new) if match.start == start]


def _fragments(text: str, old: str, new: str) -> list[Match]:
    """Passages that start or end inside a line, though never inside a word."""
    if len(old) > MAX_FRAGMENT_CHARACTERS or old.translate(PLAIN)[0].isspace():
        return []
    spellings: dict[str, list[str]] = {"\n": ["[ \t]*\n"]}
    for code, plain in PLAIN.items():
        spellings.setdefault(plain, [re.escape(plain)]).append(chr(code))
    tokens = re.findall(r"\.\.\.|.", old.translate(PLAIN), re.DOTALL)
    body = "".join(f"(?:{'|'.join(spellings.get(t, [re.escape(t)]))})" for t in tokens)
    before, after = (r"\b" if re.match(r"\w", end) else "" for end in (old[0], old[-1]))
    found = islice(re.finditer(f"(?=({before}{body}{after}))", text), MAX_CANDIDATES)
    return [Match(*m.span(1), new, exact=False) for m in found if not _mangled(old, new, m[1])]


def key_of(line: str) -> str:
    """What must be equal for two lines to match."""
    if not line.isascii():
        line = unicodedata.normalize("NFC", line).translate(PLAIN)
        line = UNREADABLE_RUN.sub(UNREADABLE, line)
    return line.strip(" \t\r")


def aligned(old: list[str], new: list[str]) -> dict[int, int]:
    """For each line of `new` that is unchanged, its place in `old`."""
    if len(old) + len(new) > MAX_ALIGNED_LINES:
        return {n: n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a == b}
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    return {b + n: a + n for a, b, size in blocks for n in range(size)}


class Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self.lines = text.removesuffix("\n").split("\n")
        self._keys = [key_of(line) for line in self.lines]

    def matches(self, old: str, new: str) -> list[Match]:
        wanted = old.removesuffix("\n").split("\n")
        haystack, needle = _framed(self._keys), _framed([key_of(line) for line in wanted])
        found = islice(occurrences(haystack, needle), MAX_CANDIDATES)
        firsts = [haystack.count("\n", 0, at) for at in found]
        matches = [m for first in firsts if (m := self._match(first, wanted, old, new))]
        if len(firsts) == MAX_CANDIDATES and len(matches) == 1:
            return matches * 2  # One of those not looked at may fit too, so it is ambiguous.
        return matches

    def nearest(self, old: str) -> int | None:
        """The index of the line where the passage most like `old` starts."""
        places: dict[str, list[int]] = defaultdict(list)
        for index, key in enumerate(self._keys):
            places[key[:200]].append(index)
        wanted = [(n, key_of(line)[:200]) for n, line in enumerate(old.split("\n")[:200])]
        votes: Counter[int] = Counter()
        for offset, key in wanted:
            for index in places.get(key, [])[:50] if key else ():
                votes[max(index - offset, 0)] += 100 * len(key) // len(places[key])
        if votes:
            return votes.most_common(1)[0][0]
        offset, longest = max(wanted, key=lambda pair: len(pair[1]))
        words = set(re.findall(r"\w+", longest))
        likely = sorted(places, key=lambda key: -len(words.intersection(re.findall(r"\w+", key))))
        close = get_close_matches(longest, likely[:200], n=1, cutoff=0.4)
        return max(places[close[0]][0] - offset, 0) if close else None

    def _match(self, first: int, wanted: list[str], old: str, new: str) -> Match | None:
        found, sent = self.lines[first : first + len(wanted)], new.split("\n")
        moved = reindent(wanted, found, sent, self.lines)
        if moved is None:
            return None
        # A line that the edit only quotes keeps the bytes that the search could not reproduce.
        kept = aligned(wanted, sent)
        if new.endswith("\n") or not new:
            kept.pop(len(sent) - 1, None)
        replacement = "\n".join(found[kept[n]] if n in kept else s for n, s in enumerate(moved))
        if _mangled(old, replacement, "".join(found)):
            return None
        start = sum(map(len, self.lines[:first])) + first
        end = start + len("\n".join(found))
        if old.endswith("\n") and end == len(self._text):
            replacement = replacement.removesuffix("\n")
        elif old.endswith("\n"):
            end += 1
        return Match(start, end, replacement, exact=False)


def _framed(keys: list[str]) -> str:
    return "\n" + "\n".join(keys) + "\n"


def _mangled(old: str, replacement: str, found: str) -> bool:
    """Whether the replacement repeats a character that the search got wrong."""
    wrong = set(old) & set(replacement) - set(found)
    return any(ord(each) in PLAIN or each == UNREADABLE for each in wrong)


def _without_numbers(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each reading of the edit as lines pasted with their numbers."""
    for separator in NUMBER_SEPARATORS:
        bare = re.escape(separator.strip(" \t"))
        prefix = re.compile(rf"^ *(\d{{1,9}})(?:{re.escape(separator)}|{bare}$)", re.MULTILINE)
        numbers = [int(number) for number in prefix.findall(old)]
        count = old.removesuffix("\n").count("\n") + 1
        if not numbers or numbers != list(range(numbers[0], numbers[0] + count)):
            continue
        bare_old, quoted = prefix.sub("", old), [int(number) for number in prefix.findall(new)]
        if not bare_old.strip():
            continue
        if not set(numbers).intersection(quoted):
            yield bare_old, new
        elif prefix.match(new) and not prefix.search(bare_old):
            yield bare_old, prefix.sub("", new)
