"""Replacing a name in one file, and where its bytes end up."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from covey_agents.index.graph.references import Reference, Use
from covey_agents.index.graph.rename.spellings import respellings
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import occurrences
from covey_agents.index.graph.resolve.values import Symbol, symbols_in


@dataclass
class Edits:
    """One file's replacements, in order."""

    new: str
    texts: dict[int, tuple[bytes, bytes]] = field(default_factory=dict)  # old and new, by position

    def apply(self, source: bytes) -> bytes:
        pieces, start = [], 0
        for position, (old, text) in self.texts.items():
            pieces += [source[start:position], text]
            start = position + len(old)
        return b"".join([*pieces, source[start:]])

    def moved(self, position: int) -> int:
        """Where a word comes to stand; for a replaced one, where the new name does."""
        positions, shifts = self._shifts
        _, text = self.texts.get(position, (b"", b""))
        offset = next(occurrences(text, self.new), 0)
        return position + shifts[bisect_left(positions, position)] + offset

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        growths = (len(text) - len(old) for old, text in self.texts.values())
        return list(self.texts), list(accumulate(growths, initial=0))


def edits_for(
    graph: Resolver, symbols: Sequence[Symbol], new: str, renamed: Sequence[Reference]
) -> dict[str, Edits]:
    changes = list(respellings(graph, symbols, new, renamed))
    changes += ((use, _replacement(graph, use, symbols, new)) for use in renamed)
    edits: dict[str, Edits] = {}
    for use, text in sorted(changes, key=lambda each: (each[0].file.path, each[0].position)):
        in_file = edits.setdefault(use.file.path, Edits(new))
        in_file.texts[use.position] = use.word.encode(), text.encode()
    return edits


def _replacement(graph: Resolver, use: Reference, symbols: Sequence[Symbol], new: str) -> str:
    file = use.file
    if use.position in file.shorthands:
        return f"{new}: {use.word}" if use.as_key else f"{use.word}: {new}"
    template = file.language.rules.import_as
    if template and use.position in file.imported and is_shared(graph, use, symbols):
        return template.format(new=new, old=use.word)
    return new


def is_shared(graph: Resolver, use: Use, symbols: Sequence[Symbol]) -> bool:
    """Whether it imports the symbol under a name that its scope binds to something else too."""
    binding = use.file.bindings.get(use.position)
    if binding is None or binding.kind != "import":
        return False
    meanings = graph.linker.meaning(Symbol.of(binding))
    if use.file.language.rules.imports == "crate":  # modules have names of their own
        meanings = symbols_in(meanings)
    return not set(meanings) <= set(symbols)
