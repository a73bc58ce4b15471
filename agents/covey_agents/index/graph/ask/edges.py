"""The edges around a symbol or a file, as results show them."""

from collections.abc import Iterator

from msgspec import Struct

from covey_agents.index.graph import hierarchy
from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.references import (
    Use,
    edge_of,
    enclosing,
    is_unknown,
    meaning,
    references,
)
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import line_at
from covey_agents.index.graph.resolve.values import Module, Symbol, distinct, merged, symbols_in
from covey_agents.index.graph.symbols import defined_in, is_within
from covey_agents.index.paths import module_parts
from covey_agents.index.syntax import CLASS_KINDS, FUNCTION_KINDS, last_line, with_wrappers
from covey_agents.workspace.wording import shown

MAX_CODE_LENGTH = 160
# A name that more files than this mention is too common to guess a callee from.
MAX_GUESSED_FILES, MAX_GUESSES = 30, 3


class Item(Struct, frozen=True, omit_defaults=True):
    """A node of the graph, at the lines that matter, and the edge that led to it."""

    symbol: str
    kind: str
    path: str
    start_line: int
    end_line: int
    code: str = ""
    edge: str = ""
    # The edge's other end: it runs from this node `to` that one, or to this node from `source`.
    to: str = ""
    source: str = ""
    guessed: bool = False


def code_at(text: bytes, position: int) -> str:
    return line_at(text, position).decode("utf-8-sig", errors="replace").strip()[:MAX_CODE_LENGTH]


def definition(
    symbol: Symbol, edge: str = "", to: str = "", source: str = "", guessed: bool = False
) -> Item:
    binding, file = symbol.binding, symbol.file
    whole = with_wrappers(file.language, binding.whole)
    lines = whole.start_point[0] + 1, last_line(whole)
    code = code_at(file.source, binding.token.start_byte)
    kind = "field" if "promoted" in binding.flags else binding.kind
    return Item(symbol.qualified, kind, shown(file.path), *lines, code, edge, to, source, guessed)


def site(use: Use, edge: str, to: str, guessed: bool) -> Item:
    """A line, as part of the definition around it."""
    around, path = enclosing(use.file, use.position), shown(use.file.path)
    symbol, kind = (around.qualified, around.kind) if around else (path, "file")
    code = code_at(use.file.source, use.position)
    return Item(symbol, kind, path, use.line, use.line, code, edge, to, guessed=guessed)


def incoming(
    graph: Resolver, symbol: Symbol, budget: int | None = None
) -> Iterator[tuple[Use, str, bool]]:
    """Each use that may reach it, with its edge and whether that is a guess."""
    own = set()
    for reference in references(graph, [symbol], budget):
        own.add((reference.file.path, reference.position))
        edge = reference.edge
        if (
            edge == "references"
            and symbol.file.language.rules.allocator
            and symbol.kind == "method"
        ):
            edge = "calls" if reference.node.type == "identifier" else edge
        yield reference, edge, reference.guessed
    # A call of the method that it overrides may land here.
    if bases := hierarchy.overridden(graph, symbol):
        for reference in references(graph, bases, budget):
            holder = nodes.qualifier(reference.file.language.expressions, reference.node)
            upwards = holder and (holder.text or b"").startswith((b"super", b"base", b"parent"))
            is_new = (reference.file.path, reference.position) not in own
            if reference.edge == "calls" and is_new and not upwards:
                yield reference, "calls", True
    owner = graph.classes.owner(symbol.binding)
    if owner and owner.name and symbol.name == symbol.file.language.rules.initializer:
        made = (each for each in references(graph, [owner], budget) if each.edge == "calls")
        yield from ((reference, "calls", reference.guessed) for reference in made)


def refs(graph: Resolver, symbol: Symbol) -> Iterator[Item]:
    home = symbol.file.path, symbol.binding.token.start_byte
    for use, edge, guessed in incoming(graph, symbol):
        if (use.file.path, use.node.start_byte) != home:
            yield site(use, edge, symbol.qualified, guessed)


def callers(graph: Resolver, symbol: Symbol) -> Iterator[Item]:
    return (item for item in refs(graph, symbol) if item.edge == "calls")


def callees(graph: Resolver, symbol: Symbol) -> Iterator[Item]:
    found: dict[Symbol, bool] = {}
    for binding in symbol.bindings:
        file = binding.scope.file
        for token in nodes.leaves(binding.whole):
            use = Use(file, token.start_byte, nodes.name_of(token), token)
            edge = edge_of(use) if use.is_token else ""
            if edge == "calls" or (edge == "references" and file.language.rules.allocator):
                values = meaning(graph, use)
                targets = symbols_in(values) or (_guesses(graph, use) if is_unknown(values) else ())
                for target in targets:
                    if target.kind in FUNCTION_KINDS or (edge == "calls" and not target.is_local):
                        found[target] = found.get(target, True) and (target,) != values
    for target, guessed in found.items():
        yield definition(target, "calls", source=symbol.qualified, guessed=guessed)


def _guesses(graph: Resolver, use: Use) -> tuple[Symbol, ...]:
    language = use.file.language
    paths = graph.sources.mentioning(use.word, language.family)
    is_member = nodes.qualifier(language.expressions, use.node) is not None
    found = distinct(
        Symbol.of(binding)
        for file in graph.sources.parsed(paths if len(paths) <= MAX_GUESSED_FILES else ())
        for binding in file.by_name.get(use.word, ())
        if binding.kind in ("method" if is_member else "function", "macro")
    )
    return found if len(found) <= MAX_GUESSES else ()


def subclasses(graph: Resolver, symbol: Symbol) -> Iterator[Item]:
    """For a method, its overrides."""
    owner = graph.classes.owner(symbol.binding) if symbol.kind not in CLASS_KINDS else None
    for subclass, edge, base, guessed in hierarchy.descendants(graph, owner or symbol):
        if owner is None:
            yield definition(subclass, edge, base.qualified, guessed=guessed)
            continue
        for member in graph.classes.own_member(subclass, hierarchy.member_key(symbol)):
            yield definition(member, "overrides", symbol.qualified, guessed=guessed)


def bases(graph: Resolver, symbol: Symbol) -> Iterator[Item]:
    """For a method, those that it overrides."""
    for member in hierarchy.overridden(graph, symbol):
        yield definition(member, "overrides", source=symbol.qualified)
    for subclass, edge, base, _ in hierarchy.ancestors(graph, symbol):
        yield definition(base, edge, source=subclass.qualified)


def members(graph: Resolver, symbol: Symbol) -> Iterator[Item]:
    for member in graph.classes.all_own_members(symbol):
        yield definition(member, "contains", source=symbol.qualified)


def contents(graph: Resolver, place: str) -> Iterator[Item]:
    """A file's definitions, or a folder's packages and files."""
    if file := graph.sources.facts(place):
        for symbol in defined_in(file):
            if not symbol.is_local or symbol.kind in FUNCTION_KINDS | CLASS_KINDS:
                holder = symbol.qualified.rpartition(".")[0] or shown(place)
                yield definition(symbol, "contains", source=holder)
        return
    start = len(place) + bool(place)
    inside = (path for path in graph.sources.languages if is_within(path, place))
    for name, slash in distinct(path[start:].partition("/")[:2] for path in inside):
        path = shown(f"{place}/{name}".lstrip("/"))
        kind = "package" if slash else "file"
        yield Item(path, kind, path, 1, 1, edge="contains", source=shown(place) or ".")


def imported_by(graph: Resolver, file: Facts) -> dict[str, int]:
    """The files and packages that a file imports, each with the position of the import."""
    found: dict[str, int] = {}
    for binding in file.bindings.values():
        if binding.kind == "import":
            values = graph.linker.follow(binding)
            paths = [value.path for value in values if isinstance(value, Module)]
            if not paths and binding.module:
                paths = graph.modules.find(binding.module, binding.scope)
            for path in paths or (symbol.file.path for symbol in symbols_in(values)):
                found.setdefault(path, binding.token.start_byte)
    named = [
        (s.module, s.node.start_byte) for scope in file.scopes for s in scope.stars if s.module
    ]
    for name, position in [*named, *file.includes.items()]:
        for path in graph.modules.find(name, file.module):
            found.setdefault(path, position)
    found.pop(file.path, None)
    return dict(sorted(found.items(), key=lambda item: item[1]))


def imports(graph: Resolver, place: str) -> Iterator[Item]:
    inside = (path for path in graph.sources.languages if is_within(path, place))
    found = merged(imported_by(graph, file) for file in graph.sources.parsed(inside))
    for path in found:
        if not is_within(path, place):
            kind = "file" if path in graph.sources.files else "package"
            yield Item(shown(path), kind, shown(path), 1, 1, edge="imports", source=shown(place))


def importers(graph: Resolver, place: str) -> Iterator[Item]:
    paths = graph.sources.mentioning(module_parts(place)[-1]) if place else ()
    for file in graph.sources.parsed(path for path in paths if not is_within(path, place)):
        hits = (at for path, at in imported_by(graph, file).items() if is_within(path, place))
        if (position := next(hits, None)) is not None:
            line, path = file.source.count(b"\n", 0, position) + 1, shown(file.path)
            code = code_at(file.source, position)
            yield Item(path, "file", path, line, line, code, "imports", shown(place))
