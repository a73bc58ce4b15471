"""Where the old name remains after a rename."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from covey_agents.index.graph.ask.edges import code_at
from covey_agents.index.graph.hierarchy import implements, overridden
from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.references import Use, is_unknown, meaning, uses
from covey_agents.index.graph.rename.hazards import Hazard
from covey_agents.index.graph.rename.spellings import written
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import is_header, occurrences
from covey_agents.index.graph.resolve.values import EXTERNAL, Symbol, classes_in, symbols_in
from covey_agents.index.paths import module_parts
from covey_agents.index.syntax import language_of, text_of
from covey_agents.workspace.wording import shown

# A path that only a bundler's settings can resolve.
_ALIASED = re.compile(r"@/|[~#$]")


class Undecided(Struct, frozen=True):
    path: str
    line: int
    reason: str  # dynamic, string, comment, text or unparsed
    code: str


def in_code(place: Use | Hazard, reason: str = "dynamic") -> Undecided:
    code = code_at(place.file.source, place.position)
    return Undecided(shown(place.file.path), place.line, reason, code)


def undecided(
    graph: Resolver, symbols: Sequence[Symbol], done: set[tuple[str, int]]
) -> Iterator[Undecided]:
    """Each mention that was not edited, unless it is certainly something else."""
    first, sources = symbols[0], graph.sources
    name, language = first.name, first.file.language
    for path in [first.file.path] if first.is_local else sorted(sources.files):
        text = sources.text(path)
        if b"\0" in text[:8000] or not sources.mentions(path, name):
            continue
        related = path in sources.languages and sources.languages[path].family == language.family
        if file := sources.facts(path) if related else None:
            for use in uses(file, name):
                if (path, use.position) not in done and (reason := _doubt(graph, use, symbols)):
                    yield in_code(use, reason)
            continue
        reason = "unparsed" if related or language_of(path) == language.name else "text"
        line, counted = 1, 0
        for position in occurrences(text, name):
            line, counted = line + text.count(b"\n", counted, position), position
            yield Undecided(shown(path), line, reason, code_at(text, position))
    for use in _keywords(graph, first):
        if (use.file.path, use.position) not in done:
            yield in_code(use)


def _keywords(graph: Resolver, parameter: Symbol) -> Iterator[Use]:
    """`x.function(parameter=1)` with `x` of unknown type, and `partial(function, parameter=1)`."""
    if parameter.kind != "parameter" or not (function := parameter.scope.definition):
        return
    owner, rules = graph.classes.owner(function), function.scope.file.language.rules
    callees = [function.name]
    if owner and (function.name == rules.initializer or function.kind == "constructor"):
        callees.append(owner.name)
    for use in written(graph, parameter, parameter.name) if rules.keyword_arguments else ():
        holder = use.file.keys.get(use.position)
        call = (holder.parent.text or b"") if holder and holder.parent else b""
        is_named = any(True for each in callees for _ in occurrences(call, each))
        if is_named and not symbols_in(meaning(graph, use)):
            yield use


def _doubt(graph: Resolver, use: Use, symbols: Sequence[Symbol]) -> str | None:
    values, first = meaning(graph, use), symbols[0]
    if use.position in use.file.shorthands and is_unknown(
        graph.names.resolve_key(use.file, use.node)
    ):
        return "dynamic"  # `const {name} = unknown`
    others = symbols_in(values)
    if others and len(others) == len(values) and not set(others) & set(symbols):
        return "dynamic" if any(_may_stand_in(graph, use, o, symbols) for o in others) else None
    if use.position in use.file.keys and first.kind == "field":
        return "dynamic"  # a library may set it by keyword, as `dataclasses.replace` does
    if values == EXTERNAL and _may_import(graph, use, first):
        return "dynamic"
    if values:
        return "dynamic" if others or is_unknown(values) else None
    kinds = use.node.type + (use.node.parent.type if use.node.parent else "")
    return "comment" if "comment" in kinds else "string"


def _may_stand_in(graph: Resolver, use: Use, other: Symbol, symbols: Sequence[Symbol]) -> bool:
    """Whether another definition may have to share the name, though the code does not say so."""
    first, rules = symbols[0], use.file.language.rules
    if first.kind == "macro" and rules.imports == "include":  # it replaces any word
        return other.is_local
    if use.file.language.family == "c" and other.scope.kind == "module" and not first.is_member:
        around = other.binding.whole.parent  # `#if` may choose between the two
        return not is_header(other.file.path) and bool(around and "preproc" in around.type)
    if (
        first.is_member
        and use.position in use.file.bindings
        and _may_inherit(graph, other, symbols)
    ):
        return True
    if not rules.dynamic:
        return False
    if not first.is_member and other.scope.kind == "record":  # `jest.mock("module", () => ({}))`
        callees = (nodes.child(each, "function") for each in nodes.ancestors(use.node))
        return any(text_of(each).endswith(".mock") for each in callees if each)
    if not first.is_member:  # it replaces what `import *` brought
        starred = graph.stars.find(other.scope, first.name) if rules.explicit_self else ()
        return first in starred
    if other.scope.kind == "record":
        return not overridden(graph, other)
    is_defined_here = use.position in use.file.bindings
    return is_defined_here and any(
        _satisfies(graph, each, other) or _satisfies(graph, other, each) for each in symbols
    )


def _may_inherit(graph: Resolver, member: Symbol, symbols: Sequence[Symbol]) -> bool:
    """Whether its class has a base that is made at run time, or not found but named like theirs."""
    file = member.file
    if member.binding.owner and file.language.rules.rebinds_this:  # a prototype's is assigned
        return True
    owners = (graph.classes.owner(each.binding) for each in symbols)
    names = {each.name for each in owners if each}
    for base, _ in member.scope.bases:
        if not classes_in(graph.inference.typed(file, base)):
            token = nodes.last_name(file.language.expressions, base)
            if not token or text_of(token) in names or symbols_in(graph.names.resolve(file, token)):
                return True
    return False


def _satisfies(graph: Resolver, member: Symbol, required: Symbol) -> bool:
    """A class is of a TypeScript interface or a Python protocol if it has all the members."""
    owner, interface = (graph.classes.owner(each.binding) for each in (member, required))
    if not owner or not interface or owner.kind != "class":
        return False
    if interface.file.language.rules.explicit_self:
        is_structural = any("Protocol" in text_of(base) for base, _ in required.scope.bases)
    else:
        is_structural = interface.file.language.rules.union_types and interface.kind != "class"
    return is_structural and implements(graph, owner, interface)


def _may_import(graph: Resolver, use: Use, symbol: Symbol) -> bool:
    """Whether its file imports a module that was not found, but may be the symbol's."""
    file = use.file
    if (binding := file.imported.get(use.position)) and _ALIASED.match(binding.module or ""):
        return not symbol.is_member
    imports = [each.module for each in file.bindings.values() if each.module]
    imports += (each.module for each in file.module.stars if each.module)
    ending = rf"(^|[./]){re.escape(module_parts(symbol.file.path)[-1])}(\.[cm]?[jt]sx?)?$"
    return any(
        re.search(ending, each) and not graph.modules.find(each, file.module) for each in imports
    )
