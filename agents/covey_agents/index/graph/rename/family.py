"""The definitions that must be renamed together."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, product

from covey_agents.index.graph.hierarchy import descendants, implements, member_key, overridden
from covey_agents.index.graph.parse.signatures import arity
from covey_agents.index.graph.references import meaning, uses
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import is_header, stem
from covey_agents.index.graph.resolve.values import Symbol, distinct, merged, symbols_in
from covey_agents.index.syntax import with_wrappers


def family(graph: Resolver, symbol: Symbol) -> tuple[Symbol, ...]:
    """All that must keep one name with it: overrides up and down, stubs, and the like."""
    others = namesakes(graph, symbol)
    found = {symbol: None}
    groups = [
        *_stubbed(others),
        _opaque(others),
        *_accessed(others),
        *_redefined(graph, symbol),
        *_prototyped(graph, symbol),
        *_united(graph, symbol),
    ]
    if "fixture" in symbol.binding.flags:
        groups += _requests(graph, symbol)
    if symbol.kind == "parameter":
        groups.append(_same_keyword(graph, symbol))
    if symbol.is_member:
        groups += ({each, *overridden(graph, each)} for each in others)
    _join(found, groups)
    if symbol.is_member and not found.keys() >= set(others):
        groups += _mixed(graph, symbol)
        _join(found, groups)
    if symbol.is_member and symbol.file.language.rules.structural:
        _join_satisfied(graph, found, others, groups)
    return tuple(found)


def namesakes(graph: Resolver, symbol: Symbol) -> tuple[Symbol, ...]:
    """It and the other definitions of its name: members for a member, and else the rest."""
    if symbol.is_local:
        return ()
    found = distinct(
        Symbol.of(binding)
        for file in graph.sources.naming(symbol)
        for binding in file.by_name.get(symbol.name, ())
        if binding.kind not in ("import", "impl")
    )
    named = merged(symbols_in(graph.classes.canonical(each)) for each in found)
    return tuple(each for each in named if each.is_member == symbol.is_member and not each.is_local)


def _join(found: dict[Symbol, None], groups: list[set[Symbol]]) -> None:
    """Adds every group that touches what is found, until none is left that does."""
    while new := {each for g in groups if not g.isdisjoint(found) for each in g} - found.keys():
        found.update(dict.fromkeys(sorted(new, key=lambda each: (each.file.path, each.line))))


def _same_keyword(graph: Resolver, parameter: Symbol) -> set[Symbol]:
    """A caller may pass it by name to any override or overload of its function."""
    function = parameter.scope.definition
    if not function or not parameter.file.language.rules.keyword_arguments:
        return set()
    bodies = (b.body for each in family(graph, Symbol.of(function)) for b in each.bindings)
    named = (Symbol(body, parameter.key) for body in bodies if body and parameter.key in body.names)
    return {each for each in named if each.kind == "parameter"}


def _accessed(symbols: Sequence[Symbol]) -> Iterator[set[Symbol]]:
    """A component of a Java record, and the accessor that is written out for it."""
    for field in symbols:
        if field.kind == "field" and field.binding.token.end_byte <= field.scope.body_start:
            yield {each for each in symbols if each.scope is field.scope}


def _mixed(graph: Resolver, member: Symbol) -> Iterator[set[Symbol]]:
    """A class with several bases makes one member of those that each base has."""
    language, classes = member.file.language, graph.classes
    if not language.rules.several_bases:
        return
    paths = graph.sources.matching(language.rules.several_bases, language.family)
    for file in graph.sources.parsed(paths):
        for scope in file.scopes:
            if len(scope.bases) > 1 and (mixed := classes.of_body(scope)):
                lineage = classes.lineage(mixed)
                yield set(merged(classes.own_member(each, member_key(member)) for each in lineage))


def _united(graph: Resolver, member: Symbol) -> Iterator[set[Symbol]]:
    """A use of `(a as A | B).name` needs the one name in both."""
    if not member.file.language.rules.union_types or member.is_local:
        return
    for file in graph.sources.naming(member):
        for use in uses(file, member.name) if file.language.rules.union_types else ():
            if use.follows_dot:
                yield set(symbols_in(meaning(graph, use)))


def _join_satisfied(
    graph: Resolver, found: dict[Symbol, None], others: Sequence[Symbol], groups: list[set[Symbol]]
) -> None:
    """Go: adds the methods of the interfaces that these satisfy, and all that satisfy those."""
    compared: set[Symbol] = set()
    while pending := [each for each in found if each not in compared]:
        compared.update(pending)
        for one, other in product(pending, others):
            pairs = ((one, other), (other, one))
            if other not in found and any(_satisfies(graph, *pair) for pair in pairs):
                found[other] = None
        _join(found, groups)


def _satisfies(graph: Resolver, method: Symbol, required: Symbol) -> bool:
    """Whether its type, or one that embeds it, implements the interface that `required` is in."""
    interface = required.scope.definition
    is_required = required.binding.whole.type == "method_elem"
    if not interface or not is_required or method.kind != "method":
        return False
    owner = graph.classes.owner(method.binding)
    if not owner or arity(method.binding) != arity(required.binding):
        return False
    embedders = (each.subclass for each in descendants(graph, owner) if not each.guessed)
    return any(implements(graph, each, Symbol.of(interface)) for each in chain([owner], embedders))


def _stubbed(symbols: Sequence[Symbol]) -> Iterator[set[Symbol]]:
    """Each definition in a `.pyi` or `.d.ts` file, with the code that it describes."""
    stubs = [each for each in symbols if each.file.path.endswith((".pyi", ".d.ts"))]
    for stub in stubs:
        alike = [each for each in symbols if each.qualified == stub.qualified and each not in stubs]
        beside = [each for each in alike if _module(each) == _module(stub)]
        # A JavaScript package keeps its types in one file, wherever the code is.
        scripts = [each for each in alike if each.file.language.name == "javascript"]
        yield {stub, *(beside or (scripts if len(scripts) == 1 else ()))}


def _opaque(symbols: Sequence[Symbol]) -> set[Symbol]:
    """A header's `typedef struct name name;`, and the struct in a file that includes it."""
    return {
        each
        for typedef in symbols
        if typedef.kind == "type"
        for struct in symbols
        if struct.kind == "struct" and struct.file.does_include(typedef.file)
        for each in (typedef, struct)
    }


def _redefined(graph: Resolver, symbol: Symbol) -> Iterator[set[Symbol]]:
    """A header's macro replaces its name in the headers beside it: `#define open open64`."""
    by_folder: defaultdict[str, set[Symbol]] = defaultdict(set)
    for file in graph.sources.naming(symbol) if symbol.file.language.family == "c" else ():
        if is_header(file.path) and symbol.name in file.module.names:
            declared = graph.classes.canonical(Symbol(file.module, symbol.name))
            by_folder[posixpath.dirname(file.path)].update(declared)
    return (group for group in by_folder.values() if any(each.kind == "macro" for each in group))


def _prototyped(graph: Resolver, symbol: Symbol) -> Iterator[set[Symbol]]:
    """The definitions that share a header's prototype: overloads, or one for each platform."""
    for file in graph.sources.naming(symbol) if symbol.file.language.family == "c" else ():
        for binding in file.by_name.get(symbol.name, ()) if is_header(file.path) else ():
            if binding.kind == "declaration":
                defined = graph.classes.canonical(Symbol.of(binding))
                yield {each for each in defined if each.file.does_include(file)}


def _requests(graph: Resolver, symbol: Symbol) -> Iterator[set[Symbol]]:
    """pytest finds a fixture by the name of a parameter, unless `parametrize` fills that."""
    for file in graph.sources.naming(symbol):
        for parameter in file.by_name.get(symbol.name, ()):
            fixture = parameter.kind == "parameter" and graph.arguments.fixture(parameter)
            if fixture and (function := parameter.scope.definition):
                start = with_wrappers(file.language, function.whole).start_byte
                decorators = file.source[start : function.whole.start_byte]
                if not (b"parametrize" in decorators and symbol.name.encode() in decorators):
                    overriding = [function] if function.name == symbol.name else []
                    yield set(map(Symbol.of, [fixture, parameter, *overriding]))


def _module(symbol: Symbol) -> tuple[str, str]:
    return posixpath.dirname(symbol.file.path), stem(symbol.file.path)
