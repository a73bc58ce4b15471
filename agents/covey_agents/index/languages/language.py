"""The shape of a language's description."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Language:
    """How to find the definitions in a language's syntax tree.

    `definitions` is a tree-sitter query. A pattern captures the whole definition under its kind
    (`@function`, `@class`, ...), its `@name`, and the `@owner` of one written outside its class.
    Where two patterns capture one name, the earlier pattern wins.
    """

    name: str
    extensions: tuple[str, ...]
    definitions: str
    # Nodes that belong to the definition inside them, such as `export` or its decorators.
    wrappers: tuple[str, ...] = ()
    # Nodes that belong to the definition below them.
    preambles: tuple[str, ...] = ("comment",)
    # Indexing looks no deeper for a definition, which spares it most of the tree.
    depth: int = 24
