"""Text to words, words to stems, and both to the 32-bit keys that the index stores.

Keys are hashes, so segments share no vocabulary and merge by sorting alone. A collision costs a
ranking one stray match among millions.
"""

import re
import threading
import unicodedata
from functools import lru_cache
from zlib import crc32

import numpy as np
import Stemmer
from numpy.typing import NDArray

Keys = NDArray[np.uint32]

LONGEST_WORD = 80
"""A longer run of letters is a hash or encoded data, not worth splitting."""

_SEPARATORS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "_\n" else ord(" ")
    for byte in range(256)
)
_WIDE_PUNCTUATION = re.compile(r"[^\x00-\x7f\w]")
# These scripts put no spaces between words: each character is a word, and pairs do the rest.
_UNSPACED = re.compile("([\u0e01-\u0e30\u3041-\u30ff\u3400-\u9fff\uf900-\ufaff])")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")


class _Stemmers(threading.local):
    """A stemmer keeps state between calls, so each thread has its own."""

    def __init__(self) -> None:
        self.stem = Stemmer.Stemmer("english", 0).stemWord


_stemmers = _Stemmers()


def blank_separators(source: bytes) -> bytes:
    """The same lines, with only spaces between their words."""
    if not source.isascii():
        text = unicodedata.normalize("NFC", source.decode(errors="replace"))
        source = " ".join(_UNSPACED.split(_WIDE_PUNCTUATION.sub(" ", text))).encode()
    return source.translate(_SEPARATORS)


def words(text: str) -> list[str]:
    return blank_separators(text.encode(errors="replace")).decode().split()


def stems(word: str) -> tuple[list[str], str | None]:
    """The stems of a word's parts and, if it has several, of the parts run together."""
    if len(word) > LONGEST_WORD:
        return [], None
    stem = _stemmers.stem
    parts = _PART.findall(word) if word.isascii() else _wide_parts(word)
    whole = stem("".join(parts).casefold()) if len(parts) > 1 else None
    return [stem(part.casefold()) for part in parts], whole


def _wide_parts(word: str) -> list[str]:
    """Split where an ASCII word with the same capitals would be."""
    shape = "".join(c if c.isascii() else "A" if c.isupper() else "a" for c in word)
    return [word[part.start() : part.end()] for part in _PART.finditer(shape)]


cached_stems = lru_cache(maxsize=8192)(stems)


def all_stems(text: str) -> list[str]:
    found: list[str] = []
    for word in words(text):
        parts, whole = cached_stems(word)
        found += [*parts, whole] if whole else parts
    return found


def key(term: str) -> int:
    return crc32(term.encode(errors="replace"))


def keys(terms: list[str]) -> Keys:
    return np.array([key(term) for term in terms], np.uint32)


def pair_keys(sequence: Keys) -> Keys:
    """A key for each two neighbours."""
    return sequence[:-1] * np.uint32(0x9E3779B1) + sequence[1:]
