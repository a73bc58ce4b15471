"""Renames a symbol wherever the graph is certain of it, and lists the rest.

Rather than keep a list of the ways in which names collide, it resolves the renamed code again:
the new name must mean the symbol at exactly the places that were edited.
"""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from covey_agents.index.graph.cache import Graphs
from covey_agents.index.graph.hierarchy import family
from covey_agents.index.graph.references import (
    Reference,
    Use,
    meaning,
    references,
    uses,
)
from covey_agents.index.graph.rename.leftovers import Undecided, undecided
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import occurrences, stem
from covey_agents.index.graph.resolve.values import Symbol, symbols_in
from covey_agents.index.graph.symbols import address, ambiguous, find
from covey_agents.index.paths import role_of
from covey_agents.index.syntax import CLASS_KINDS
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError


class Renamed(NamedTuple):
    tree: str
    name: str
    symbols: Sequence[Symbol]
    namesakes: list[str]
    edits: dict[str, int]  # how many in each file
    moved: dict[str, str]
    undecided: list[Undecided]


@dataclass
class _Edits:
    """One file's replacements of the old name, in order, each with the new name's offset in it."""

    length: int
    positions: list[int] = field(default_factory=list)
    texts: list[bytes] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)

    def apply(self, source: bytes) -> bytes:
        starts = [0, *(position + self.length for position in self.positions)]
        kept = (
            source[start:end] for start, end in zip(starts, [*self.positions, None], strict=True)
        )
        return b"".join(piece + text for piece, text in zip(kept, [*self.texts, b""], strict=True))

    def moved(self, positions: Sequence[int]) -> list[int]:
        shifts = [0, *accumulate(len(text) - self.length for text in self.texts)]
        return [at + shifts[bisect_right(self.positions, at - 1)] for at in positions]

    def new_names(self) -> list[int]:
        return [
            at + offset for at, offset in zip(self.moved(self.positions), self.offsets, strict=True)
        ]


def rename(
    graphs: Graphs, tree: str, old: str, new: str, path: str | None = None, guessed: bool = False
) -> Renamed:
    """With `guessed`, uses whose receiver is of unknown type are renamed too."""
    graph = graphs.open(tree)
    symbols, namesakes = _choose(graph, old, path)
    name, new = symbols[0].name, _checked_name(symbols[0], old, new)
    found = list(references(graph, symbols))
    sure = [each for each in found if each.word == name and not each.guessed]
    guesses = [each for each in found if guessed and each.guessed and _is_pure_guess(graph, each)]
    _check_definitions(symbols, sure)
    _check_visibility(symbols[0], new, sure)
    edits: dict[str, _Edits] = {}
    for each in sorted([*sure, *guesses], key=lambda each: each.position):
        text = _replacement(graph, each, symbols, new)
        edit = edits.setdefault(each.file.path, _Edits(len(name.encode())))
        edit.positions.append(each.position)
        edit.texts.append(text.encode())
        edit.offsets.append(next(occurrences(text.encode(), new)))
    texts = {path: edit.apply(graph.sources.text(path)) for path, edit in edits.items()}
    renamed = graphs.store.write(tree, texts)
    aliases = [each for each in found if each.word == new and not each.guessed]
    _verify(graph, graphs.open(renamed), symbols[0], new, edits, sure, aliases)
    moved = _moved_file(graph, symbols[0], new)
    for source, target in moved.items():
        entry = graphs.store.entry(renamed, source)
        renamed = graphs.store.write(renamed, {source: None, target: entry})
    counts = {path: len(edit.positions) for path, edit in sorted(edits.items())}
    done = {(path, at) for path, edit in edits.items() for at in edit.positions}
    left = list(undecided(graph, symbols, done))
    return Renamed(renamed, new, symbols, namesakes, counts, moved, left)


def _choose(graph: Resolver, old: str, path: str | None) -> tuple[tuple[Symbol, ...], list[str]]:
    """What to rename, and what else answers to the name."""
    candidates = find(graph, old, path)
    # A bare name is the whole name of a top-level definition, but only part of a member's.
    meant = [each for each in candidates if not each.is_member]
    if not meant or role_of(meant[0].file.path) > role_of(candidates[0].file.path):
        meant = list(candidates)
    symbols = family(graph, meant[0])
    if not set(meant) <= set(symbols):
        raise ambiguous(old, candidates)
    return symbols, [address(each) for each in candidates if each not in symbols]


def _checked_name(symbol: Symbol, old: str, new: str) -> str:
    language, new = symbol.file.language, new.strip().strip("`'\"").removesuffix("()")
    qualifier, dot, last = new.rpartition(".")
    if dot and f".{old}".removesuffix("()").endswith(f"{qualifier}.{symbol.name}"):
        new = last  # `A.old` to `A.new`
    if not re.fullmatch(language.rules.identifier, new) or new in language.rules.keywords:
        raise CoveyError(Code.INVALID_INPUT, f"{new[:80]!r} is not a valid name in {language.name}")
    if new == symbol.name:
        raise CoveyError(Code.INVALID_INPUT, f"it is already called `{new}`")
    for name in (symbol.name, new):
        special = re.fullmatch(r"__\w+__", name) or name == language.rules.initializer
        if special and symbol.kind == "method":
            raise CoveyError(Code.INVALID_INPUT, f"the language itself calls `{name}` by that name")
    return new


def _is_pure_guess(graph: Resolver, reference: Reference) -> bool:
    """Whether nothing suggests that it is another symbol."""
    return reference.as_key or not symbols_in(meaning(graph, reference))


def _check_definitions(symbols: Sequence[Symbol], sure: list[Reference]) -> None:
    certain = {(each.file.path, each.node.start_byte) for each in sure}
    for symbol in symbols:
        if (symbol.file.path, symbol.binding.token.start_byte) not in certain:
            raise CoveyError(
                Code.AMBIGUOUS,
                f"`{symbol.name}` at {shown(symbol.file.path)}:{symbol.line} is also bound to "
                "something else there, so its uses cannot be told apart",
            )


def _check_visibility(symbol: Symbol, new: str, sure: list[Reference]) -> None:
    """In Go, the first letter says whether other packages can see a name."""
    if symbol.file.language.rules.imports == "package" and not new[0].isupper():
        home = posixpath.dirname(symbol.file.path)
        for each in sure:
            if posixpath.dirname(each.file.path) != home:
                where = f"{shown(each.file.path)}:{each.line}"
                raise CoveyError(Code.CONFLICT, f"`{new}` would be hidden from its use at {where}")


def _replacement(graph: Resolver, use: Reference, symbols: Sequence[Symbol], new: str) -> str:
    file = use.file
    if use.position in file.shorthands:
        return f"{new}: {use.word}" if use.as_key else f"{use.word}: {new}"
    template = file.language.rules.import_as
    if template and use.position in file.imported and _is_shared(graph, use, symbols):
        return template.format(new=new, old=use.word)
    return new


def _is_shared(graph: Resolver, use: Use, symbols: Sequence[Symbol]) -> bool:
    """Whether it imports the symbol under a name that its scope binds to something else too."""
    binding = use.file.bindings.get(use.position)
    if binding is None or binding.kind != "import":
        return False
    meanings = graph.linker.meaning(Symbol.of(binding))
    if use.file.language.rules.imports == "crate":  # modules have names of their own
        meanings = symbols_in(meanings)
    return not set(meanings) <= set(symbols)


def _verify(
    before: Resolver,
    after: Resolver,
    symbol: Symbol,
    new: str,
    edits: dict[str, _Edits],
    sure: list[Reference],
    aliases: list[Reference],
) -> None:
    edited = {
        (path, old): at
        for path, edit in edits.items()
        for old, at in zip(edit.positions, edit.new_names(), strict=True)
    }
    required = {(each.file.path, edited[each.file.path, each.position]) for each in sure}
    allowed = {(path, at) for (path, _), at in edited.items()}
    for each in aliases:
        path = each.file.path
        allowed.add(
            (path, edits[path].moved([each.position])[0] if path in edits else each.position)
        )
    for path in edits:
        old_file, new_file = before.sources.facts(path), after.sources.facts(path)
        if not new_file or (old_file and new_file.root.has_error > old_file.root.has_error):
            raise CoveyError(
                Code.INVALID_INPUT, f"`{new}` would be a syntax error in {shown(path)}"
            )
    home = after.sources.facts(symbol.file.path)
    assert home
    token = symbol.binding.token
    position = edited[home.path, token.end_byte - len(symbol.name.encode())]
    defined = next(use for use in uses(home, new) if use.position == position)
    binding = home.bindings.get(defined.node.start_byte)
    named = after.classes.canonical(Symbol.of(binding)) if binding else ()
    symbols = [each for root in symbols_in(named) for each in family(after, root)]
    for each in references(after, symbols) if symbols else ():
        place = (each.file.path, each.position)
        if not each.guessed and not _is_shared(after, each, symbols):
            required.discard(place)
        is_meant = not each.guessed or set(meaning(after, each)) & set(symbols)
        if each.word == new and place not in allowed and is_meant:
            where = f"{shown(each.file.path)}:{each.line}"
            raise CoveyError(Code.CONFLICT, f"`{new}` already means something else at {where}")
    for path, at in sorted(required):
        line = after.sources.text(path).count(b"\n", 0, at) + 1
        raise CoveyError(Code.CONFLICT, f"another `{new}` would hide it at {shown(path)}:{line}")


def _moved_file(graph: Resolver, symbol: Symbol, new: str) -> dict[str, str]:
    path = symbol.file.path
    if not symbol.file.language.rules.file_per_class or symbol.is_member:
        return {}
    if symbol.kind not in CLASS_KINDS or stem(path) != symbol.name:
        return {}
    folder, name = posixpath.split(path)
    target = posixpath.join(folder, new + name.removeprefix(symbol.name))
    if target in graph.sources.files:
        raise CoveyError(Code.CONFLICT, f"the class would move to {shown(target)}, which exists")
    return {path: target}
