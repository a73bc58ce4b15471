"""Lookups by a name that is put together: `getattr(self, f"visit_{kind}")`, or C's `cmd_##x`."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from covey_agents.index.graph.hierarchy import descendants
from covey_agents.index.graph.parse import nodes
from covey_agents.index.graph.parse.facts import Facts
from covey_agents.index.graph.references import Reference
from covey_agents.index.graph.rename.hazards import Hazard, is_unused
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.values import Symbol
from covey_agents.index.syntax import CLASS_KINDS

_BY_NAME = rb"[gG]et(?:Declared)?(?:Method|Field|Property)\(|(?:Method|Field)ByName\("
# What finds a definition by a string. The group `own` matches where it looks in the current object.
_REFLECTION = {
    "python": rb"(?:getattr|hasattr|dir)\((?P<own>self,|cls,)?|(?:globals|attrgetter)\(",
    "javascript": rb"(?P<own>this\[)|\w\[(?:`|['\"]\w+['\"] ?\+)",
    "ruby": rb"send[( ]|method\(|respond_to\?|const_get",
    "php": rb"(?P<own>this->\{?\$)|->\{?\$|method_exists\(|call_user_func|is_callable\(|new \$",
    "java": _BY_NAME,
    "csharp": _BY_NAME,
    "go": _BY_NAME,
    "c": rb"##",
}
# Where to look for those. A pattern that starts with fixed text is found twenty times as fast.
_CLUES = {
    "python": (rb"attr(?:getter)?\(", rb"dir\(", rb"globals\("),
    "java": (rb"Method\(", rb"Field\(", rb"Property\("),
    "csharp": (rb"Method\(", rb"Field\(", rb"Property\("),
    "go": (rb"ByName\(",),
}
# How far from its lookup a name may be put together.
_NEAR_BYTES = 1500
_HOLE = rb"(?:[$#]?\{[^{}\n]*\}|%s|\$\w+\b)"
# Each captures the fixed start of the name, then its fixed end.
_IN_STRINGS = (
    rb"""["'`](\w*)(?:%b\w*?)+(\w*)["'`]""" % _HOLE,
    rb"""["'](\w+)["']\s*(?:\+|\.\s*\w*\(?\$)()""",
    rb"""()[+.]\s*["'](\w+)["']""",
    rb"""start(?:s[wW]ith|_with\?)\(["'](\w+)["']()""",
)
_PASTED = (rb"\b(\w+) *##()", rb"()## *(\w+)")
_CLASS_NAME = re.compile(rb"__name__|(?:constructor|class)\.name|get_class|SimpleName|GetType")


class Lookup(NamedTuple):
    path: str
    position: int
    start: str
    end: str


def built_lookups(
    graph: Resolver, symbols: Sequence[Symbol], found: Sequence[Reference]
) -> Iterator[Hazard]:
    """The lookups that may find the symbols, or that build another name from theirs."""
    first = symbols[0]
    for lookup in () if first.is_local else _lookups(graph, first.file.language.family):
        rest = first.name.removeprefix(lookup.start).removesuffix(lookup.end)
        fits = bool(rest) and first.name == lookup.start + rest + lookup.end
        derived = _named_after(graph, first, lookup)
        if not (fits or derived) or not (file := graph.sources.facts(lookup.path)):
            continue
        code = _code_around(file, lookup.position)
        reflection = re.search(_REFLECTION[file.language.family], code)
        if reflection and derived and _is_built_from(graph, file, lookup, first):
            yield Hazard(file, lookup.position, f"`{derived}` is built from `{first.name}`")
        elif reflection and fits and _can_reach(graph, file, lookup, reflection, symbols):
            is_telling = bool((lookup.start + lookup.end).strip("_"))
            if _is_supplied(graph, file, lookup, rest) or (is_telling and is_unused(found)):
                cause = f"`{first.name}` is looked up as `{lookup.start}...{lookup.end}`"
                yield Hazard(file, lookup.position, cause)
            elif is_telling:
                yield Hazard(file, lookup.position, None)


def _lookups(graph: Resolver, family: str) -> Iterator[Lookup]:
    if family not in _REFLECTION:
        return
    clues = [*map(re.compile, _CLUES.get(family, [_REFLECTION[family]]))]
    patterns = [*map(re.compile, _PASTED if family == "c" else _IN_STRINGS)]
    for path, text in graph.sources.of_family(family):
        for span, pattern in product(_spans_near(clues, text), patterns):
            for match in pattern.finditer(text, *span):
                if match[1] or match[2]:
                    yield Lookup(path, match.start(), match[1].decode(), match[2].decode())


def _spans_near(clues: list[re.Pattern[bytes]], text: bytes) -> Iterator[tuple[int, int]]:
    """They end with a line, and do not overlap."""
    end = 0
    for at in sorted(match.start() for clue in clues for match in clue.finditer(text)):
        start = max(end, at - _NEAR_BYTES)
        end = text.find(b"\n", at + _NEAR_BYTES) + 1 or len(text)
        yield start, end


def _code_around(file: Facts, position: int) -> bytes:
    """The function or macro that holds the position; nothing if that is in a comment."""
    scope = file.scope_at(position).nearest("function")
    is_comment = "comment" in nodes.spanning(file.root, position, position + 1).type
    return b"" if is_comment else file.source[scope.start : scope.end]


def _named_after(graph: Resolver, symbol: Symbol, lookup: Lookup) -> str | None:
    """The `visit_Name` of the class `Name`. C can paste any name."""
    if symbol.kind not in CLASS_KINDS and symbol.file.language.family != "c":
        return None
    snake = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", symbol.name).lower()
    names = (lookup.start + each + lookup.end for each in (symbol.name, symbol.name.lower(), snake))
    family = symbol.file.language.family
    return next((name for name in names if graph.sources.mentioning(name, family)), None)


def _is_built_from(graph: Resolver, file: Facts, lookup: Lookup, symbol: Symbol) -> bool:
    if file.language.family == "c":
        return _is_supplied(graph, file, lookup, symbol.name)
    return bool(_CLASS_NAME.search(_code_around(file, lookup.position)))


def _can_reach(
    graph: Resolver,
    file: Facts,
    lookup: Lookup,
    reflection: re.Match[bytes],
    symbols: Sequence[Symbol],
) -> bool:
    """A lookup in the current object finds only the members of classes related to its own."""
    classes, scope = graph.classes, file.scope_at(lookup.position)
    if file.language.family == "c":  # one side of `##` is the macro's parameter
        return lookup.start + lookup.end not in scope.names
    if not reflection.lastgroup or not (holder := classes.enclosing(scope)):
        return True
    below = [holder, *(each.subclass for each in descendants(graph, holder))]
    related = {each for subclass in below for each in classes.lineage(subclass)}
    return any(classes.owner(each.binding) in related for each in symbols)


def _is_supplied(graph: Resolver, file: Facts, lookup: Lookup, rest: str) -> bool:
    """Whether the rest of the name is a string or a class somewhere, or the macro's argument."""
    word, macro = re.escape(rest.encode()), file.scope_at(lookup.position).definition
    pattern = rb"""(?i)["']%b["']|(?:class |[ (\[]:)%b\b""" % (word, word)
    if file.language.family == "c" and macro:
        pattern = rb"%b\s*\((?:[^;()]*,)?\s*%b\s*[,)]" % (re.escape(macro.name.encode()), word)
    return bool(graph.sources.matching(pattern, file.language.family))
