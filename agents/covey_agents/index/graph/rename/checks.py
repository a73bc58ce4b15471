"""The reasons to refuse a rename.

Rather than keep a list of the ways in which names collide, `verify` resolves the renamed code
again: the new name must mean the symbol at exactly the places that were edited.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence

from covey_agents.index.graph.hierarchy import overridden
from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.references import Reference, meaning, references, uses
from covey_agents.index.graph.rename.edits import Edits, is_shared
from covey_agents.index.graph.rename.family import family
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import Super, Symbol, merged, symbols_in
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


def check(graph: Resolver, symbols: Sequence[Symbol], new: str, found: Sequence[Reference]) -> None:
    """What can be told before anything is edited."""
    sure = [each for each in found if each.word == symbols[0].name and not each.guessed]
    _check_definitions(symbols, sure)
    _check_overrides(graph, symbols, found)
    _check_visibility(symbols[0], new, sure)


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


def _check_overrides(
    graph: Resolver, symbols: Sequence[Symbol], found: Sequence[Reference]
) -> None:
    """A library goes on calling its method by the old name."""
    for symbol in symbols:
        is_topmost = symbol.is_member and not overridden(graph, symbol)
        if is_topmost and _says_it_overrides(graph, symbol, found):
            raise CoveyError(
                Code.CONFLICT,
                f"`{symbol.qualified}` at {shown(symbol.file.path)}:{symbol.line} overrides a "
                "member from outside the repository, so it must keep its name",
            )


def _says_it_overrides(graph: Resolver, method: Symbol, found: Sequence[Reference]) -> bool:
    file = method.file
    parts = (binding for twin in graph.classes.twins(method) for binding in twin.bindings)
    if any("overrides" in binding.flags for binding in parts):
        return True
    if file.language.rules.members_in == "impls":
        return any(edge == "implements" for _, edge in method.scope.bases)
    owner = graph.classes.owner(method.binding)
    if not owner or not graph.classes.library_bases(owner):
        return False
    inside = (use for use in found if use.file is file and use.guessed and use.is_token)
    holders = (nodes.qualifier(file.language.expressions, use.node) for use in inside)
    return any(graph.inference.evaluate(file, holder) == (Super(owner),) for holder in holders)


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
