"""The reasons to refuse a rename.

Rather than keep a list of the ways in which names collide, `verify` resolves the renamed code
again: the new name must mean the symbol at exactly the places that were edited.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence

from covey_agents.index.graph.references import Reference, is_unknown, meaning, references, uses
from covey_agents.index.graph.rename.edits import Edits, is_shared
from covey_agents.index.graph.rename.family import family
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import Symbol, merged, symbols_in
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError


def checked_name(symbol: Symbol, old: str, new: str) -> str:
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


def check(symbols: Sequence[Symbol], new: str, found: Sequence[Reference]) -> None:
    """What can be told before anything is edited."""
    sure = [each for each in found if each.word == symbols[0].name and not each.guessed]
    _check_definitions(symbols, sure)
    _check_visibility(symbols[0], new, sure)
    _check_components(new, sure)


def verify(
    before: Resolver,
    after: Resolver,
    symbol: Symbol,
    found: Sequence[Reference],
    edits: Mapping[str, Edits],
) -> None:
    new = edits[symbol.file.path].new
    _check_syntax(before, after, edits)

    def moved(path: str, position: int) -> tuple[str, int]:
        return path, edits[path].moved(position) if path in edits else position

    def certain(word: str) -> set[tuple[str, int]]:
        named = (each for each in found if each.word == word and not each.guessed)
        return {moved(each.file.path, each.position) for each in named}

    required = certain(symbol.name)
    edited = {moved(path, at) for path, edit in edits.items() for at in edit.texts}
    allowed = edited | certain(new)  # an import may already call it by the new name
    defined_at = symbol.binding.token.end_byte - len(symbol.name.encode())
    symbols = _family_at(after, *moved(symbol.file.path, defined_at), new)
    for each in references(after, symbols) if symbols else ():
        place = (each.file.path, each.position)
        if not each.guessed and not is_shared(after, each, symbols):
            required.discard(place)
        is_meant = not each.guessed or set(meaning(after, each)) & set(symbols)
        if each.word == new and place not in allowed and is_meant:
            where = f"{shown(each.file.path)}:{each.line}"
            raise CoveyError(Code.CONFLICT, f"`{new}` already means something else at {where}")
    if required:
        path, at = min(required)
        line = after.sources.text(path).count(b"\n", 0, at) + 1
        raise CoveyError(Code.CONFLICT, f"another `{new}` would hide it at {shown(path)}:{line}")
    if before.sources.mentioning(new, symbol.file.language.family):
        _check_stars(after, symbols)


def _check_syntax(before: Resolver, after: Resolver, edits: Mapping[str, Edits]) -> None:
    for path, edit in edits.items():
        old_file, new_file = before.sources.facts(path), after.sources.facts(path)
        if not new_file or (old_file and new_file.root.has_error > old_file.root.has_error):
            raise CoveyError(
                Code.INVALID_INPUT, f"`{edit.new}` would be a syntax error in {shown(path)}"
            )


def _family_at(graph: Resolver, path: str, position: int, name: str) -> tuple[Symbol, ...]:
    (file,) = graph.sources.parsed([path])
    defined = next(use for use in uses(file, name) if use.position == position)
    binding = file.bindings.get(defined.node.start_byte)
    named = graph.classes.canonical(Symbol.of(binding)) if binding else ()
    return merged(family(graph, each) for each in symbols_in(named))


def _check_stars(after: Resolver, symbols: Sequence[Symbol]) -> None:
    """`import *` and `export *` must not put the name beside another of the same spelling."""
    new, family = symbols[0].name, symbols[0].file.language.family
    if family not in ("python", "javascript"):
        return
    for file in after.sources.parsed(after.sources.matching(rb"(im|ex)port +\*(?! +as)", family)):
        holders = after.stars.holders(file.module, -1)
        meanings = [after.stars.first_in((each,), new, file) for each in holders]
        if family == "python" and new in file.module.names:
            meanings.append(after.linker.meaning(Symbol(file.module, new)))
        known = (each for each in meanings if each and not is_unknown(each))
        if {set(each).isdisjoint(symbols) for each in known} == {True, False}:
            line = file.module.stars[0].node.start_point[0] + 1
            where = f"{shown(file.path)}:{line}"
            raise CoveyError(Code.CONFLICT, f"`{new}` would mean two things after `*` at {where}")


def _check_definitions(symbols: Sequence[Symbol], sure: list[Reference]) -> None:
    certain = {(each.file.path, each.node.start_byte) for each in sure}
    for symbol in symbols:
        if (symbol.file.path, symbol.binding.token.start_byte) not in certain:
            raise CoveyError(
                Code.AMBIGUOUS,
                f"`{symbol.name}` at {shown(symbol.file.path)}:{symbol.line} is also bound to "
                "something else there, so its uses cannot be told apart",
            )


def _check_components(new: str, sure: list[Reference]) -> None:
    for each in sure if new[0].islower() else ():
        if each.node.parent and each.node.parent.type.startswith("jsx_") and each.edge == "calls":
            where = f"{shown(each.file.path)}:{each.line}"
            raise CoveyError(Code.CONFLICT, f"`<{new}>` would be an HTML tag at {where}")


def _check_visibility(symbol: Symbol, new: str, sure: list[Reference]) -> None:
    """In Go, the first letter says whether other packages can see a name."""
    if symbol.file.language.rules.imports == "package" and not new[0].isupper():
        home = posixpath.dirname(symbol.file.path)
        for each in sure:
            if posixpath.dirname(each.file.path) != home:
                where = f"{shown(each.file.path)}:{each.line}"
                raise CoveyError(Code.CONFLICT, f"`{new}` would be hidden from its use at {where}")
