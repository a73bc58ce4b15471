"""Callers that never write the name down: the language, a library, or a lookup by a built name.

No edit can reach them. So one that is likely refuses the rename, unless that is forced.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from covey_agents.index.graph.hierarchy import overridden
from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.references import Reference
from covey_agents.index.graph.rename.library_names import COMMON, HOOKS, folded
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import Super, Symbol
from covey_agents.workspace.wording import shown
from covey_protocol.errors import Code, CoveyError


class Hazard(NamedTuple):
    file: Facts
    position: int
    cause: str | None  # None if it is unlikely, and only worth listing

    @property
    def line(self) -> int:
        return self.file.source.count(b"\n", 0, self.position) + 1


def refuse_likely(hazards: Sequence[Hazard]) -> None:
    for each in hazards:
        if each.cause:
            raise CoveyError(
                Code.CONFLICT,
                f"{each.cause} ({shown(each.file.path)}:{each.line}). "
                'To rename it all the same, end the goal with "anyway" or pass force=true',
            )


def outside_callers(
    graph: Resolver, symbols: Sequence[Symbol], new: str, found: Sequence[Reference]
) -> Iterator[Hazard]:
    if all(each.binding.whole.type == "method_elem" for each in symbols) and not is_unused(found):
        unmet = f"no type here has `{symbols[0].name}`, so a library's must satisfy the interface"
        yield Hazard(symbols[0].file, symbols[0].binding.token.start_byte, unmet)
    for symbol in symbols:
        if cause := _cause(graph, symbol, new, found):
            yield Hazard(
                symbol.file, symbol.binding.token.start_byte, f"`{symbol.qualified}` {cause}"
            )


def is_unused(found: Sequence[Reference]) -> bool:
    return all(each.edge == "defines" for each in found)


def may_override(graph: Resolver, method: Symbol) -> bool:
    """In some languages, nothing marks a method as an override."""
    if method.kind != "method" or not method.file.language.rules.dynamic or method.name[0] in "_#":
        return False
    return _has_library_base(graph, method)


def _cause(graph: Resolver, symbol: Symbol, new: str, found: Sequence[Reference]) -> str | None:
    if symbol.is_local or (symbol.is_member and overridden(graph, symbol)):
        return None
    if symbol.is_member and _says_it_overrides(graph, symbol, found):
        return "overrides a member from outside the repository"
    hook = "." * symbol.is_member + symbol.name
    is_function = symbol.kind in ("function", "method", "declaration")
    if is_function and hook in HOOKS.get(symbol.file.language.family, ()):
        return "has a name that the language or its library calls"
    if symbol.kind not in ("method", "property") or not _has_library_base(graph, symbol):
        return None
    if folded(symbol.name) in COMMON:
        return "probably overrides a method of a base outside the repository"
    is_test = symbol.name.startswith("test") and new.startswith("test")
    is_unmarked = may_override(graph, symbol) or symbol.file.language.family == "csharp"
    if is_unmarked and is_unused(found) and not is_test:
        return "has no caller here, so a base outside the repository may be what calls it"
    return None


def _has_library_base(graph: Resolver, member: Symbol) -> bool:
    owner = graph.classes.owner(member.binding)
    inherits = member.file.language.family not in ("go", "rust")
    return bool(owner and inherits and graph.classes.library_bases(owner))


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
    if file.language.family == "ruby":  # its `super` names no method
        return any(leaf.type == "super" for leaf in nodes.leaves(method.binding.whole))
    inside = (use for use in found if use.file is file and use.guessed and use.is_token)
    holders = (nodes.qualifier(file.language.expressions, use.node) for use in inside)
    return any(graph.inference.evaluate(file, holder) == (Super(owner),) for holder in holders)
