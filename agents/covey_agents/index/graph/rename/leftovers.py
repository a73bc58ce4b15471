"""Where the old name remains after a rename."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from covey_agents.index.graph.ask.edges import code_at
from covey_agents.index.graph.hierarchy import overridden
from covey_agents.index.graph.references import Use, is_unknown, meaning, uses
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import occurrences
from covey_agents.index.graph.resolve.values import Symbol, symbols_in
from covey_agents.index.syntax import language_of
from covey_agents.workspace.wording import shown


class Undecided(Struct, frozen=True):
    path: str
    line: int
    reason: str  # dynamic, string, comment, text or unparsed
    code: str


def undecided(
    graph: Resolver, symbols: Sequence[Symbol], done: set[tuple[str, int]]
) -> Iterator[Undecided]:
    """Each mention that was not edited, unless it is certainly something else."""
    name, language = symbols[0].name, symbols[0].file.language
    sources = graph.sources
    for path in [symbols[0].file.path] if symbols[0].is_local else sorted(sources.files):
        text = sources.text(path)
        if b"\0" in text[:8000] or not sources.mentions(path, name):
            continue
        related = path in sources.languages and sources.languages[path].family == language.family
        if file := sources.facts(path) if related else None:
            for use in uses(file, name):
                if (path, use.position) not in done and (reason := _doubt(graph, use, symbols)):
                    yield Undecided(shown(path), use.line, reason, code_at(text, use.position))
            continue
        reason = "unparsed" if related or language_of(path) == language.name else "text"
        line, counted = 1, 0
        for position in occurrences(text, name):
            line, counted = line + text.count(b"\n", counted, position), position
            yield Undecided(shown(path), line, reason, code_at(text, position))


def _doubt(graph: Resolver, use: Use, symbols: Sequence[Symbol]) -> str | None:
    values = meaning(graph, use)
    others = symbols_in(values)
    if others and len(others) == len(values) and not set(others) & set(symbols):
        # An object literal may fill in for the class without saying so.
        literals = (each for each in others if each.scope.kind == "record")
        untyped = symbols[0].is_member and any(not overridden(graph, each) for each in literals)
        return "dynamic" if untyped and use.file.language.rules.dynamic else None
    if use.position in use.file.keys and symbols[0].kind == "field":
        return "dynamic"  # a library may set it by keyword, as `dataclasses.replace` does
    if values:
        return "dynamic" if others or is_unknown(values) else None
    kinds = use.node.type + (use.node.parent.type if use.node.parent else "")
    return "comment" if "comment" in kinds else "string"
