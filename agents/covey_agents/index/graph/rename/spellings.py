"""The other ways in which a language writes a name, such as `_Class__name` and `@name`."""

import posixpath
from collections.abc import Iterator, Sequence

from covey_agents.index.graph.hierarchy import descendants
from covey_agents.index.graph.references import Reference, Use, meaning, uses
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import Symbol, symbols_in
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError

# A word, and what it becomes.
Respelling = tuple[Use, str]


def respellings(
    graph: Resolver, symbols: Sequence[Symbol], new: str, renamed: Sequence[Reference]
) -> Iterator[Respelling]:
    family = symbols[0].file.language.family
    if family == "python":
        _check_mangling(symbols[0], new, renamed)
    for symbol in symbols if family in _SPELLERS else ():
        yield from _SPELLERS[family](graph, symbol, new)


def written(graph: Resolver, symbol: Symbol, word: str) -> Iterator[Use]:
    """Where a word stands in the symbol's language."""
    paths = graph.sources.mentioning(word, symbol.file.language.family)
    return (use for file in graph.sources.parsed(paths) for use in uses(file, word))


def _mangled(name: str, place: Use) -> str:
    """What Python makes of `__name` inside a class."""
    around = place.file.scope_at(place.position).nearest("class").definition
    is_private = name.startswith("__") and not name.endswith("__")
    return f"_{around.name.lstrip('_')}{name}" if around and is_private else name


def _definition(symbol: Symbol) -> Use:
    token = symbol.binding.token
    return Use(symbol.file, token.start_byte, symbol.name, token)


def _check_mangling(symbol: Symbol, new: str, renamed: Sequence[Reference]) -> None:
    meant = _mangled(new, _definition(symbol))
    for use in renamed if _mangled(symbol.name, _definition(symbol)) == symbol.name else ():
        if use.is_token and (name := _mangled(new, use)) != meant:
            raise CoveyError(
                Code.CONFLICT,
                f"Python would define `{meant}` but look for `{name}` at "
                f"{shown(use.file.path)}:{use.line}",
            )


def _in_python(graph: Resolver, symbol: Symbol, new: str) -> Iterator[Respelling]:
    """`_Class__name` changes with its class and with its member."""
    if symbol.kind == "class" and (body := symbol.binding.body):
        before, after = (f"_{name.lstrip('_')}" for name in (symbol.name, new))
        words = {before + key: after + key for key in body.names if key.startswith("__")}
        words = {word: text for word, text in words.items() if not word.endswith("__")}
    else:
        place = _definition(symbol)
        words = {_mangled(symbol.name, place): _mangled(new, place)}
    for word in words.keys() - {symbol.name}:
        yield from ((use, words[word]) for use in written(graph, symbol, word))


def _in_csharp(graph: Resolver, symbol: Symbol, new: str) -> Iterator[Respelling]:
    """`[Name]` means the class `NameAttribute`."""
    short = symbol.name.removesuffix("Attribute")
    for use in written(graph, symbol, short) if symbol.kind == "class" else ():
        parent = use.node.parent
        if parent and parent.type == "qualified_name":
            parent = parent.parent
        if short != symbol.name and parent and parent.type == "attribute":
            yield use, new.removesuffix("Attribute")


def _in_go(graph: Resolver, symbol: Symbol, new: str) -> Iterator[Respelling]:
    """`go test` fails if `ExampleName` or `ExampleType_Name` names nothing."""
    if symbol.is_local or symbol.kind == "field":
        return
    owner = graph.classes.owner(symbol.binding)
    start = f"Example{owner.name}_" if owner else "Example"
    beside = graph.sources.folders[posixpath.dirname(symbol.file.path)]
    for file in graph.sources.parsed(path for path in beside if path.endswith("_test.go")):
        for word in file.module.names:
            if f"{word}_".startswith(f"{start}{symbol.name}_"):
                text = start + new + word.removeprefix(start + symbol.name)
                yield from ((use, text) for use in uses(file, word))


def _in_ruby(graph: Resolver, symbol: Symbol, new: str) -> Iterator[Respelling]:
    """`attr_reader :name` reads `@name`."""
    classes, name = graph.classes, symbol.name.lstrip("@")
    if not (owner := classes.owner(symbol.binding)):
        return
    if not any(b.kind == "field" for each in classes.member(owner, name) for b in each.bindings):
        return
    if name != symbol.name:
        raise CoveyError(
            Code.CONFLICT, f"an accessor reads `@{name}`: rename `{owner.name}#{name}` to get both"
        )
    related = {*classes.lineage(owner), *(each.subclass for each in descendants(graph, owner))}

    def variables(word: str) -> Iterator[Use]:
        for use in written(graph, symbol, f"@{word}"):
            if use.is_token and classes.enclosing(use.file.scope_at(use.position)) in related:
                yield use

    if taken := next(variables(new), None):
        where = f"{shown(taken.file.path)}:{taken.line}"
        raise CoveyError(Code.CONFLICT, f"`@{new}` already means something else at {where}")
    yield from ((use, f"@{new}") for use in variables(name))


def generated_accessors(graph: Resolver, symbol: Symbol) -> Iterator[Use]:
    """The calls that may be of the `getName` and `setName` that Lombok makes for a field."""
    if symbol.kind == "field" and b"import lombok" in symbol.file.source:
        for verb in ("get", "set", "is", "with"):
            calls = written(graph, symbol, verb + symbol.name[0].upper() + symbol.name[1:])
            yield from (use for use in calls if not symbols_in(meaning(graph, use)))


_SPELLERS = {"python": _in_python, "csharp": _in_csharp, "go": _in_go, "ruby": _in_ruby}
