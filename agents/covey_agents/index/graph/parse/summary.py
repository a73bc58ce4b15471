"""The little about a file that the repository map needs, which is much cheaper than its facts."""

import re
import sys
from typing import NamedTuple

from covey_agents.index.languages.language import Language
from covey_agents.index.syntax import Definition, definitions

_WORD = re.compile(r"[^\W\d]\w{2,}")


class Summary(NamedTuple):
    definitions: list[Definition]  # those not inside a class or a function
    words: frozenset[str]


def summarize(language: Language, source: bytes) -> Summary:
    found = definitions(language.name, source)
    outermost = [
        each
        for each in found
        if each.parent < 0 or found[each.parent].kind in ("namespace", "module")
    ]
    words = set(_WORD.findall(source.decode(errors="replace")))
    return Summary(outermost, frozenset(map(sys.intern, words)))
