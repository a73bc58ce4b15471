"""Renames a symbol and its uses, and lists the mentions that it could not decide."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from covey_agents.index.graph.cache import Graphs
from covey_agents.index.graph.references import references
from covey_agents.index.graph.rename.built_names import built_lookups
from covey_agents.index.graph.rename.checks import check, checked_name, verify
from covey_agents.index.graph.rename.edits import edits_for
from covey_agents.index.graph.rename.examples import in_examples
from covey_agents.index.graph.rename.family import family
from covey_agents.index.graph.rename.guesses import Guesses
from covey_agents.index.graph.rename.hazards import may_override, outside_callers, refuse_likely
from covey_agents.index.graph.rename.leftovers import Undecided, in_code, undecided
from covey_agents.index.graph.rename.spellings import generated_accessors
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import occurrences, stem
from covey_agents.index.graph.resolve.values import Symbol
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
    inferred: int  # how many of them rest on the name alone
    moved: dict[str, str]
    undecided: list[Undecided]
    may_override: bool  # a library, whose methods cannot be seen


def rename(
    graphs: Graphs,
    tree: str,
    old: str,
    new: str,
    path: str | None = None,
    guessed: bool = False,
    force: bool = False,
) -> Renamed:
    """With `guessed`, every use that may mean the symbol is renamed, and not only the safe ones.

    With `force`, a caller that never writes the name is listed, and does not refuse the rename.
    """
    graph = graphs.open(tree)
    symbols, namesakes = _choose(graph, old, path)
    name, new = symbols[0].name, checked_name(symbols[0], old, new)
    found = list(references(graph, symbols))
    check(symbols, new, found)
    hazards = [*outside_callers(graph, symbols, new, found), *built_lookups(graph, symbols, found)]
    if not force:
        refuse_likely(hazards)
    guesses = Guesses(graph, symbols, found)
    inferred = (guesses.all if guessed else guesses.safe()) + in_examples(graph, symbols)
    sure = [each for each in found if each.word == name and not each.guessed]
    edits = edits_for(graph, symbols, new, sure + inferred)
    texts = {path: edit.apply(graph.sources.text(path)) for path, edit in edits.items()}
    renamed = graphs.store.write(tree, texts)
    blobs = {path: entry.id for path, _, entry in graphs.store.changes(tree, renamed) if entry}
    verify(graph, Resolver(graph.sources.edited(blobs), graph.modules), symbols[0], found, edits)
    moved = _moved_file(graph, symbols[0], new)
    for source, target in moved.items():
        entry = graphs.store.entry(renamed, source)
        renamed = graphs.store.write(renamed, {source: None, target: entry})
    counts = {path: len(edit.texts) for path, edit in edits.items()}
    done = {
        (path, at + offset)  # `@name` holds the name one byte in
        for path, edit in edits.items()
        for at, (word, _) in edit.texts.items()
        for offset in occurrences(word, name)
    }
    left = [
        *map(in_code, hazards),
        *map(in_code, generated_accessors(graph, symbols[0])),
        *undecided(graph, symbols, done),
    ]
    overrides = any(may_override(graph, each) for each in symbols)
    return Renamed(renamed, new, symbols, namesakes, counts, len(inferred), moved, left, overrides)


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
