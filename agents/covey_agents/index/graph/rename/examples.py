"""The uses in Python's doctests and Rust's doc tests, which a project's tests run.

They are not parsed. So they are renamed only if nothing else has the name, as far as can be seen.
"""

import re
from collections.abc import Iterator, Sequence

from covey_agents.index.graph.references import Reference, Use, uses
from covey_agents.index.graph.rename.family import namesakes
from covey_agents.index.graph.rename.library_names import COMMON, folded
from covey_agents.index.graph.resolve.resolver import Resolver
from covey_agents.index.graph.resolve.sources import line_before
from covey_agents.index.graph.resolve.values import Symbol
from covey_agents.index.paths import module_parts

# The start of an example's line, as far as a word that is in neither a string nor a comment.
_LINE = {
    "python": re.compile(rb"""\s*(>>>|\.\.\.) ([^"'#]|"[^"]*"|'[^']*')*"""),
    "rust": re.compile(rb"""\s*//[/!]([^"/]|/(?!/)|"[^"]*")*"""),
}
# What a name is taken from, as in `from root.a import name`, `root.a.name` or `root::{a, name}`.
_ROOT = re.compile(rb"\b(?:from|use) (\w+)[\w\s.,:{]*$|(\w+)(?:\.|::)[\w.:]*$")


def in_examples(graph: Resolver, symbols: Sequence[Symbol]) -> list[Reference]:
    first = symbols[0]
    if first.file.language.family not in _LINE or first.is_local or folded(first.name) in COMMON:
        return []
    files = graph.sources.naming(first)
    found = [use for file in files for use in uses(file, first.name) if _is_example(use)]
    if not found or not set(namesakes(graph, first)) <= set(symbols):
        return []
    if first.is_member:
        found = [use for use in found if _before(use).endswith((b".", b"::"))]
    elif not set(_roots(found)) <= {*module_parts(first.file.path), *graph.modules.crates}:
        return []
    return [Reference(u.file, u.position, u.word, u.node, "references", True, False) for u in found]


def _before(use: Use) -> bytes:
    return line_before(use.file.source, use.position)


def _is_example(use: Use) -> bool:
    family = use.file.language.family
    if use.is_token or not _LINE[family].fullmatch(_before(use)):
        return False
    is_keyword = use.file.source.startswith(b"=", use.position + len(use.word))
    return not is_keyword if family == "python" else _is_fenced(use)


def _is_fenced(use: Use) -> bool:
    """Whether the doc comments above it have opened a block of code, and not closed it."""
    fences, line = 0, use.node.parent
    while line and (line := line.prev_sibling) and line.type == "line_comment":
        fences += b"```" in (line.text or b"")
    return fences % 2 == 1


def _roots(found: Sequence[Use]) -> Iterator[str]:
    for use in found:
        if root := _ROOT.search(_before(use)):
            yield (root[1] or root[2]).decode()
